from pathlib import Path
from typing import Annotated, Literal

import typer

from . import options
from .summary import finish


def train(
    context: typer.Context,
    data: options.Data,
    output: options.OutputFolder,
    preset: Annotated[Literal["base", "paper", "fast"] | None, typer.Option(help="The architecture.")] = None,
    recipe: Annotated[str | None, typer.Option(help="A built-in recipe, or a YAML file of settings.")] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="The most passes over the training images.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Seeds the split and the training.")] = None,
    roll_up: Annotated[Path | None, typer.Option(help="A table of each artist's styles, to add up.")] = None,
    overwrite: options.Overwrite = False,
    label: options.Label = None,
    multi_label: options.MultiLabel = None,
    image_column: options.ImageColumn = None,
    artist_column: options.ArtistColumn = None,
    split_column: options.SplitColumn = None,
    split_by: options.SplitBy = None,
    revision: options.Revision = None,
    streaming: options.Streaming = False,
    max_rows: options.MaxRows = None,
) -> None:
    """Train a model, and write it with its card and report."""
    from ..training import run

    metrics = run.train(
        data, output, recipe, preset, epochs, seed, roll_up, overwrite, **options.corpus_options(context)
    )
    if metrics is not None:  # Of several processes, one reports.
        finish(metrics, output)
