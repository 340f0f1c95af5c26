from typing import Annotated

import typer

from . import options
from .summary import finish


def evaluate(
    context: typer.Context,
    data: options.Data,
    output: options.OutputFolder,
    models: options.Models = None,
    tta: options.Tta = False,
    split: Annotated[
        str | None, typer.Option(help="A split, or `all`. By default the test part, or else the unseen images.")
    ] = None,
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
    """Score a model, and write metrics.json, predictions.csv and report.html."""
    from ..evaluation import run

    finish(
        run.evaluate(data, output, models or "base", split, overwrite, tta, **options.corpus_options(context)), output
    )
