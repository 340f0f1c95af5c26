from typing import Annotated, Literal

import typer

from . import options


def export(
    output: options.OutputFolder,
    model: options.Model = "base",
    format: Annotated[
        Literal["onnx", "space"] | None, typer.Option(help="By default, the model folder that `push` uploads.")
    ] = None,
    int8: Annotated[bool, typer.Option("--int8", help="With `onnx`: 8-bit weights.")] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a model for use elsewhere: a folder that stands alone, an ONNX file, or a Space."""
    from ..hub.export import export as export_model

    export_model(model, output, format, int8, overwrite)
    print(f"Wrote {output}")
