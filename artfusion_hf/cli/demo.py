from typing import Annotated

import typer

from ..errors import require_extra
from . import options


def demo(
    model: options.Model = "base",
    text_model: Annotated[str | None, typer.Option(help="For the text tab. By default, `text-image`.")] = None,
    port: options.Port = None,
) -> None:
    """Classify paintings in a browser, on this machine only."""
    require_extra("This page", "gradio")
    from ..app.demo import launch

    launch(model, host="127.0.0.1", port=port, text_model=text_model)
