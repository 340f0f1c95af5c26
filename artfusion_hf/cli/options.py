"""Arguments that several commands share."""

from collections.abc import Callable, Collection
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal

import typer


def _corpus_option(kind: Any, help: str, **settings: Any) -> Any:
    option = typer.Option(help=help, rich_help_panel="Reading the data", show_default=False, **settings)
    return Annotated[kind | None, option]


Command = Callable[..., None]
Data = Annotated[str, typer.Argument(help="A folder, table, zip archive or Hub dataset id.", show_default=False)]
Model = Annotated[str, typer.Option(help="A model folder, a Hub id, or a built-in model.")]
Models = Annotated[
    list[str] | None,
    typer.Option("--model", help="A model folder, a Hub id, or `base`, the default. Repeat it for an ensemble."),
]
Tta = Annotated[bool, typer.Option("--tta", help="Average four views of each image, at four times the cost.")]
OutputFolder = Annotated[Path, typer.Option("--output", help="The folder to write.", show_default=False)]
Port = Annotated[int | None, typer.Option(help="By default, the first free port from 7860.")]
Index = Annotated[Path, typer.Option(help="A folder made by `artfusion index`.", show_default=False)]
IndexModel = Annotated[
    str | None, typer.Option("--model", help="By default the index's own or, for a new one, `base`.")
]
Sheet = Annotated[Path | None, typer.Option(help="Also draw the works on a contact sheet, such as sheet.png.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results at --output.")]


_CORPUS_OPTIONS = {
    "label": _corpus_option(list[str], "The column of classes. Class folders give `label`. Repeat it for more."),
    "text": _corpus_option(list[str], "A column of catalogue text. Repeat it for more."),
    "multi_label": _corpus_option(list[str], "A column whose cells list several classes."),
    "image_column": _corpus_option(str, "The column of images."),
    "artist_column": _corpus_option(str, "The column of artists."),
    "split_column": _corpus_option(str, "The column of given splits."),
    "split_by": _corpus_option(Literal["artist", "image"], "Ignore given splits, and split anew. `image` flatters."),
    "revision": _corpus_option(str, "The branch, tag or commit of a Hub dataset."),
    "streaming": _corpus_option(bool, "Read a Hub dataset without downloading its files first."),
    "max_rows": _corpus_option(int, "Use at most this many rows of each of the source's splits.", min=1),
}


def reads_corpus(*, without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Adds the options of `CorpusOptions` to a command, which gets them as its `**corpus`."""
    shared = [
        Parameter(name, Parameter.KEYWORD_ONLY, default=False if name == "streaming" else None, annotation=annotation)
        for name, annotation in _CORPUS_OPTIONS.items()
        if name not in without
    ]

    def add_options(command: Command) -> Command:
        own = [parameter for parameter in signature(command).parameters.values() if parameter.name != "corpus"]
        command.__signature__ = Signature([*own, *shared])  # type: ignore[attr-defined]
        return command

    return add_options
