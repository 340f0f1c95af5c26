"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer


def _corpus_option(help: str, **settings: Any) -> Any:
    return typer.Option(help=help, rich_help_panel="Reading the data", show_default=False, **settings)


Data = Annotated[str, typer.Argument(help="A folder, table, zip archive or Hub dataset id.", show_default=False)]
Model = Annotated[str, typer.Option(help="A model folder, a Hub id, or a built-in model.")]
Models = Annotated[
    list[str] | None,
    typer.Option("--model", help="A model folder, a Hub id, or `base`, the default. Repeat it for an ensemble."),
]
Tta = Annotated[bool, typer.Option("--tta", help="Average four views of each image, at four times the cost.")]
OutputFolder = Annotated[Path, typer.Option("--output", help="The folder to write.", show_default=False)]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results at --output.")]

Label = Annotated[
    list[str] | None, _corpus_option("The column of classes. Class folders give `label`. Repeat it for more.")
]
MultiLabel = Annotated[list[str] | None, _corpus_option("A column whose cells list several classes.")]
ImageColumn = Annotated[str | None, _corpus_option("The column of images.")]
ArtistColumn = Annotated[str | None, _corpus_option("The column of artists.")]
SplitColumn = Annotated[str | None, _corpus_option("The column of given splits.")]
SplitBy = Annotated[
    Literal["artist", "image"] | None, _corpus_option("Ignore given splits, and split anew. `image` flatters scores.")
]
Revision = Annotated[str | None, _corpus_option("The branch, tag or commit of a Hub dataset.")]
Streaming = Annotated[bool, _corpus_option("Read a Hub dataset without downloading its files first.")]
MaxRows = Annotated[int | None, _corpus_option("Use at most this many rows of each of the source's splits.", min=1)]

_CORPUS_OPTIONS = (
    "label",
    "multi_label",
    "image_column",
    "artist_column",
    "split_column",
    "split_by",
    "revision",
    "streaming",
    "max_rows",
)


def corpus_options(context: typer.Context) -> dict[str, Any]:
    return {name: context.params[name] for name in _CORPUS_OPTIONS}
