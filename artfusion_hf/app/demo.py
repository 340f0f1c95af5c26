"""A page that names the style of an uploaded painting."""

import html
from typing import Any

import gradio as gr

from ..inference.loading import ModelName, pipeline
from ..models.image_reading import read_image
from ..models.image_sources import MAX_DOWNLOAD_BYTES, ImageReadError


def build_demo(model: ModelName = "base") -> gr.Blocks:
    classifier = pipeline(model)

    def classify(content: bytes | None) -> tuple[Any, dict[str, float] | None]:
        if content is None:
            return None, None
        try:
            results = classifier(content)
            preview = read_image(content, min_side=512)
        except ImageReadError as error:
            raise gr.Error(f"This file cannot be read: {html.escape(str(error))}.", print_exception=False) from error
        return preview, {result["label"]: result["score"] for result in results}

    with gr.Blocks(title="ArtFusionNet", analytics_enabled=False, delete_cache=(3600, 3600)) as demo:
        gr.Markdown("# ArtFusionNet\nThe labels that a painting most resembles. This is not an attribution.")
        with gr.Row():
            with gr.Column():
                # A file, because Gradio's image input would decode it without its colour profile.
                upload = gr.File(label="Painting", type="binary", height=140)
                preview = gr.Image(show_label=False, interactive=False, height=420)
            labels = gr.Label(label="Most likely")
        upload.change(classify, upload, [preview, labels], api_name="classify")
    return demo


def launch(model: ModelName, host: str, port: int | None = None) -> None:
    build_demo(model).launch(server_name=host, server_port=port, share=False, max_file_size=MAX_DOWNLOAD_BYTES)
