"""The page of the Space and of `artfusion demo`."""

from pathlib import Path
from tempfile import TemporaryDirectory

import gradio as gr

from ..example import DRAWINGS
from ..inference.loading import ModelName
from .batch_tab import batch_tab
from .engines import Engines
from .painting_tab import painting_tab
from .parts import predict_one
from .serving import page, serve
from .text_tab import text_tab


def build_demo(model: ModelName = "base", text_model: ModelName | None = None) -> gr.Blocks:
    engines = Engines(model, text_model)
    with page("ArtFusionNet") as demo:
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


def launch(model: ModelName, host: str, port: int | None = None, text_model: ModelName | None = None) -> None:
    serve(build_demo(model, text_model), host, port)
