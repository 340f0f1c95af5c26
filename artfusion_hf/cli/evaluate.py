from typing import Annotated, Any

import typer

from . import options
from .summary import finish


@options.reads_corpus()
def evaluate(
    data: options.Data,
    output: options.OutputFolder,
    models: options.Models = None,
    tta: options.Tta = False,
    split: Annotated[
        str | None, typer.Option(help="A split, or `all`. By default the test part, or else the unseen images.")
    ] = None,
    overwrite: options.Overwrite = False,
    **corpus: Any,
) -> None:
    """Score a model, and write metrics.json, predictions.csv and report.html."""
    from ..evaluation import run

    finish(run.evaluate(data, output, models or "base", split, overwrite, tta, **corpus), output)
