from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from . import options
from .summary import finish


@options.reads_corpus()
def train(
    data: options.Data,
    output: options.OutputFolder,
    preset: Annotated[Literal["base", "paper", "fast"] | None, typer.Option(help="The architecture.")] = None,
    recipe: Annotated[str | None, typer.Option(help="A built-in recipe, or a YAML file of settings.")] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="The most passes over the training images.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Seeds the split and the training.")] = None,
    roll_up: Annotated[Path | None, typer.Option(help="A table of each artist's styles, to add up.")] = None,
    overwrite: options.Overwrite = False,
    text_encoder: Annotated[
        str | None, typer.Option(help="With --text: `english`, the default, `multilingual`, or a Hub id.")
    ] = None,
    **corpus: Any,
) -> None:
    """Train a model, and write it with its card and report."""
    from ..training import run

    metrics = run.train(data, output, recipe, preset, epochs, seed, roll_up, overwrite, text_encoder, **corpus)
    if metrics is not None:  # Of several processes, one reports.
        finish(metrics, output)
