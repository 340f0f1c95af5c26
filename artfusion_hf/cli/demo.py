from importlib.util import find_spec
from typing import Annotated

import typer

from ..errors import UserError
from . import options


def demo(
    model: options.Model = "base",
    text_model: Annotated[str | None, typer.Option(help="For the text tab. By default, `text-image`.")] = None,
    port: Annotated[int | None, typer.Option(help="By default, the first free port from 7860.")] = None,
) -> None:
    """Classify paintings in a browser, on this machine only."""
    if find_spec("gradio") is None:
        raise UserError("The demo needs Gradio. From a clone of the project, run: pip install '.[all]'")
    from ..app.demo import launch

    launch(model, host="127.0.0.1", port=port, text_model=text_model)
