"""The page of the Space and of `artfusion demo`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gradio as gr

from ..example import DRAWINGS
from ..inference.loading import ModelName
from .batch_tab import batch_tab
from .engines import Engines
from .painting_tab import painting_tab
from .parts import predict_one
from .text_tab import text_tab

MAX_UPLOAD_BYTES = 200 * 2**20
THEME = gr.themes.Default(primary_hue="amber", neutral_hue="stone", font=["system-ui", "sans-serif"])
_STYLE = ".gradio-container { max-width: 1180px !important; margin: auto }"


def build_demo(model: ModelName = "base", text_model: ModelName | None = None) -> gr.Blocks:
    engines = Engines(model, text_model)
    with gr.Blocks(title="ArtFusionNet", analytics_enabled=False, delete_cache=(3600, 3600)) as demo:
        demo.drawings = TemporaryDirectory()  # It lasts as long as the page.
        examples = [str(Path(demo.drawings.name, f"{name}.jpg")) for name in DRAWINGS]
        for path, draw in zip(examples, DRAWINGS.values(), strict=True):
            draw().save(path, quality=90)
        gr.Markdown("# ArtFusionNet\nWhat a painting most resembles, and why. This is not an attribution.")
        with gr.Tab("Painting"):
            painting_tab(engines, examples)
        with gr.Tab("Image and text"):
            text_tab(engines, examples)
        with gr.Tab("Many files"):
            batch_tab(engines)
    predict_one(engines.predictor, examples[0])  # The first pass is the slowest.
    return demo


def serve(demo: gr.Blocks, host: str = "127.0.0.1", port: int | None = None, **settings: Any) -> str:
    """Returns the page's address. What is fixed here, Gradio would otherwise take from the environment."""
    closed = {"share": False, "run_history": False, "enable_monitoring": False, "ssr_mode": False, "mcp_server": False}
    looks = {
        "theme": THEME,
        "css": _STYLE,
        "footer_links": ["api"],
    }
    return demo.launch(
        server_name=host, server_port=port, **closed | looks | {"max_file_size": MAX_UPLOAD_BYTES} | settings
    )[1]


def launch(model: ModelName, host: str, port: int | None = None, text_model: ModelName | None = None) -> None:
    serve(build_demo(model, text_model), host, port)
