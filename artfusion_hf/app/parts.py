"""What the tabs have in common."""

import html
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gradio as gr

from ..errors import UserError
from ..evaluation.plots import display_label
from ..inference.inputs import Input
from ..inference.predictor import Predictor
from ..models.image_sources import ImageReadError
from ..models.pretrained_backbones import BackboneUnavailableError

TOP_K = 5


def painting_input(label: str, height: int) -> gr.Image:
    """Hands on the file untouched. Gradio would decode it itself, and lose its colour profile or fail obscurely."""
    component = gr.Image(
        label=label,
        type="filepath",
        height=height,
        sources=["upload", "clipboard", "webcam"],
        webcam_options=gr.WebcamOptions(mirror=False),
        buttons=[],
    )

    def untouched(payload: Any) -> str | None:
        if payload is None:
            return None
        if (payload.url or "").startswith("data:image/"):
            return payload.url
        if not Path(payload.path or "").resolve().is_relative_to(Path(component.GRADIO_CACHE).resolve()):
            raise refusal("That file was not uploaded.")
        return payload.path

    component.preprocess = untouched
    return component


def refusal(message: str) -> gr.Error:
    return gr.Error(html.escape(message), title="Sorry", print_exception=False)  # Gradio shows it as HTML.


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except ImageReadError as error:
        raise refusal(f"This file cannot be read: {error}.") from error
    except (UserError, BackboneUnavailableError) as error:
        raise refusal(str(error)) from error


def predict_one(predictor: Predictor, source: str | None, text: str | None = None) -> dict[str, Any]:
    (record,) = predictor.predict([Input("upload", source, text)], TOP_K)
    if fault := record.get("error") or (source and record.get("image_error")):
        raise refusal(f"This cannot be read: {fault}.")
    return record


def answers_by_head(predictor: Predictor, record: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    return {predictor.heads[0].name: record["predictions"], **record.get("other_labels", {})}


def trust_notes(verdicts: dict[str, Any]) -> str:
    """As HTML."""
    notes = ""
    if verdicts.get("is_artwork") is False:
        notes = "<p role='alert'>⚠️ <b>This may not be an artwork</b>, so its labels mean little.</p>"
    if plausible := verdicts.get("plausible"):
        notes += f"<p><b>Plausible:</b> {html.escape(', '.join(map(display_label, plausible)))}.</p>"
    return notes


def as_label(ranked: list[dict[str, Any]]) -> dict[str, float]:
    return {item["label"]: item["score"] for item in ranked}
