from typing import Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table

from . import options
from .explain import METHOD_NAMES


@options.reads_corpus(without=("label", "text", "multi_label", "split_by"))
def faithfulness(
    data: options.Data,
    output: options.OutputFolder,
    model: options.Model = "base",
    methods: Annotated[list[str] | None, typer.Option("--method", help=METHOD_NAMES, show_default="quick")] = None,
    split: Annotated[str | None, typer.Option(help="A split, or `all`. By default the test part, if any.")] = None,
    paintings: Annotated[int, typer.Option(min=1, help="How many to draw at random.")] = 100,
    steps: Annotated[int, typer.Option(min=2, max=100, help="In how many steps a painting is hidden.")] = 10,
    overwrite: options.Overwrite = False,
    **corpus: Any,
) -> None:
    """Measure how far each method's maps can be believed, and write faithfulness.json."""
    from ..explain.faithfulness import RIVALS, measure_faithfulness

    results = measure_faithfulness(data, output, model, methods or (), split, paintings, steps, overwrite, **corpus)
    table = Table(
        "method", "del.", "ins.", *(f"over {rival}" for rival in RIVALS), box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0)
    )
    for name, scores in sorted(results["methods"].items(), key=lambda item: -item[1]["score"]):
        leads = (_lead(scores[f"over_{rival}"]) for rival in RIVALS)
        table.add_row(name, f"{scores['deletion']:.3f}", f"{scores['insertion']:.3f}", *leads)
    Console(highlight=False, width=100).print(table)
    print(f"{results['num_examples']} images. Low deletion and high insertion are good.")
    print(f"The leads are in insertion less deletion, with 95% intervals over {results['interval_unit']}s.")
    raise typer.Exit(1 if results["skipped"] else 0)


def _lead(lead: dict[str, Any] | None) -> str:
    if lead is None:
        return ""
    return f"{lead['mean']:+.3f}" + (" ({:+.3f}, {:+.3f})".format(*lead["interval"]) if lead["interval"] else "")
