from typing import Annotated, Any, Literal

import typer

from . import options

_NAMES = "ablation, fusion, sensitivity, baselines, tuned-baselines, leakage, robustness"


@options.reads_corpus(without=("text",))
def study(
    name: Annotated[str, typer.Argument(help=f"A study file, or one of: {_NAMES}.", show_default=False)],
    data: Annotated[str, typer.Option(help="A folder, table, zip archive or Hub dataset id.", show_default=False)],
    output: options.OutputFolder,
    seeds: Annotated[int | None, typer.Option(min=1, help="How many times to train each variant.")] = None,
    variant: Annotated[list[str] | None, typer.Option(help="Run only this variant. Repeat it for more.")] = None,
    recipe: Annotated[str | None, typer.Option(help="Replaces the recipe that the variants share.")] = None,
    preset: Annotated[Literal["base", "paper", "fast"] | None, typer.Option(help="The shared architecture.")] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="The most passes over the training images.")] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A recipe setting, such as model.grid_size=2."),
    ] = None,
    split: Annotated[
        Literal["test", "validation"] | None, typer.Option(help="The rows to score. To choose, use `validation`.")
    ] = None,
    test_rows: Annotated[int | None, typer.Option(min=1, help="Score at most this many rows.")] = None,
    test_on: Annotated[list[str] | None, typer.Option(help="Also score the first variant on this collection.")] = None,
    overwrite: options.Overwrite = False,
    **corpus: Any,
) -> None:
    """Compare variants over several seeds, and write results.csv, statistics.json and report.html."""
    from ..studies import run
    from ..studies.definition import read_changes
    from ..studies.tables import make_tables

    changes = read_changes(assignments or ()) | ({"epochs": epochs} if epochs else {})
    settings = seeds, variant or (), recipe, preset, changes, split, test_rows, test_on or (), overwrite
    statistics = run.study(name, data, output, *settings, **corpus)
    print(make_tables(statistics)["scores"].markdown())
    print(f"Report: {output / 'report.html'}")
    raise typer.Exit(1 if statistics["not_run"] or statistics["skipped"] else 0)
