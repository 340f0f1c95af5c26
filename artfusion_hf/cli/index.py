from pathlib import Path
from typing import Annotated

import typer

from . import options


def index(
    inputs: Annotated[list[str], typer.Argument(help="Image files, folders, or tables of them.")],
    output: Annotated[Path, typer.Option(help="The index's folder. An existing one is brought up to date.")],
    model: options.IndexModel = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Let another model embed everything anew.")] = False,
    label: Annotated[str | None, typer.Option(help="The catalogue's column of labels.")] = None,
    image_column: Annotated[str | None, typer.Option(help="The column of images.")] = None,
    artist_column: Annotated[str | None, typer.Option(help="The column of artists.")] = None,
) -> None:
    """Embed and label a collection, for search and review."""
    from ..collection.indexing import build_index

    update = build_index(inputs, output, model, overwrite, label, image_column, artist_column)
    print(f"{update.works} works in {output}: {update.embedded} newly embedded, {update.removed} removed.")
    raise typer.Exit(1 if update.skipped else 0)
