from typing import Annotated, Any

import typer

from ..errors import printable
from . import options

METHOD_NAMES = (
    "gradcam, gradcam_cnn, gradcam_transformer, attention, rollout, shap, lime, integrated_gradients, saliency; "
    "or `quick` or `all`. Repeat it for more."
)


def explain(
    image: Annotated[str, typer.Argument(help="An image file or URL.", show_default=False)],
    output: options.OutputFolder,
    model: options.Model = "base",
    methods: Annotated[list[str] | None, typer.Option("--method", help=METHOD_NAMES, show_default="gradcam")] = None,
    target: Annotated[str | None, typer.Option(help="The class to explain. By default, the model's answer.")] = None,
    against: Annotated[str | None, typer.Option(help="Show why the target rather than this class.")] = None,
    label: Annotated[str | None, typer.Option(help="Which of the model's labels to explain, such as genre.")] = None,
    text: Annotated[str | None, typer.Option(help="Catalogue text, for a text-image model.")] = None,
    layer: Annotated[int | None, typer.Option(help="One layer of attention, from 1. By default, the mean.")] = None,
    head: Annotated[int | None, typer.Option(help="One head of attention, from 1. By default, the mean.")] = None,
    samples: Annotated[int | None, typer.Option(help="Passes for SHAP, LIME and integrated gradients.")] = None,
    opacity: Annotated[float, typer.Option(min=0, max=1, help="Of the map on the painting.")] = 0.65,
    overwrite: options.Overwrite = False,
) -> None:
    """Show which passages of a painting led to a label."""
    from ..explain.files import write_explanations

    question: dict[str, Any] = {"target": target, "against": against, "label": label, "samples": samples, "text": text}
    summary = write_explanations(image, output, model, methods or (), overwrite, opacity, layer, head, **question)
    print(printable(f"{summary['target']}: {summary['probability']:.1%}"))
    if weights := summary["fusion_weights"]:
        print(f"Fusion weights: texture {sum(weights['texture']):.0%}, composition {sum(weights['composition']):.0%}")
    if words := summary["words"][:8]:
        print(printable("Words: " + ", ".join("{word} {log_odds:+.2f}".format(**word) for word in words)))
    for name, title in summary["methods"].items():
        print(printable(f"{output / f'{name}.png'}  {title}"))
