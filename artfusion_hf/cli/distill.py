from typing import Annotated, Any

import typer

from . import options
from .summary import finish


@options.reads_corpus(without=("text",))
def distill(
    data: options.Data,
    output: options.OutputFolder,
    teacher: options.Model = "base",
    unlabelled: Annotated[
        list[str] | None, typer.Option(help="More images, which need no labels. Repeat it for more sources.")
    ] = None,
    recipe: Annotated[str | None, typer.Option(help="A YAML file of settings.")] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="How many epochs to train for.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Seeds the split and the training.")] = None,
    overwrite: options.Overwrite = False,
    **corpus: Any,
) -> None:
    """Teach a small, quick model to answer as a larger one does."""
    from ..training.distill import distill

    metrics = distill(data, output, teacher, unlabelled or [], recipe, epochs, seed, overwrite, **corpus)
    if metrics is not None:  # Of several processes, one reports.
        finish(metrics, output)
