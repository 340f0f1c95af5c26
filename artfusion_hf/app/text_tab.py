"""A painting with its catalogue text."""

from typing import Any

import gradio as gr

from ..evaluation.plots import display_label
from .engines import Engines
from .parts import answers_by_head, as_label, painting_input, plain_errors, predict_one, refusal

_COLUMNS = ["Label", "Answer", "Together", "Image says", "Text says", "Text's weight"]
_EXAMPLES = (
    ("Sailing Boat in a Bay", "A calm sea on the coast of Normandy at sunset, painted in the open air near Honfleur."),
    (
        "Still-Life with Herring",
        "A pewter jug, a peeled lemon and a glass of wine on a table, as was usual in Haarlem.",
    ),
)


def text_tab(engines: Engines, examples: list[str]) -> None:
    gr.Markdown("Give an image, a text or both. Each branch answers alone, and learnt weights join the two.")
    with gr.Row():
        with gr.Column():
            painting = painting_input("Painting", height=260)
            title = gr.Textbox(label="Title")
            description = gr.Textbox(label="Description", lines=3)
            button = gr.Button("Classify", variant="primary")
        with gr.Column():
            label = gr.Label(label="Most likely", elem_id="text-label")
    branches = gr.Dataframe(headers=_COLUMNS, interactive=False, buttons=[], elem_id="branches")

    def classify_with_text(image: str | None, title: str, description: str) -> tuple[Any, ...]:
        """The labels of a painting from its image and text, with what each said and how much it counted."""
        text = f"{title or ''}\n{description or ''}".strip()
        if not (image or text):
            raise refusal("Give an image, a text or both.")
        with plain_errors():
            predictor = engines.text_predictor
        record = predict_one(predictor, image, text)
        rows = [_row(name, ranked[0]) for name, ranked in answers_by_head(predictor, record).items()]
        return as_label(record["predictions"]), rows

    inputs, outputs = [painting, title, description], [label, branches]
    gr.Examples([[examples[0], *_EXAMPLES[0]], [None, *_EXAMPLES[1]]], inputs, api_visibility="private")
    gr.on([button.click, title.submit], classify_with_text, inputs, outputs, api_name="classify_with_text")


def _row(name: str, best: dict[str, Any]) -> list[str]:
    shares = (best[key] for key in ("score", "image_score", "text_score", "text_weight"))
    return [
        name.capitalize(),
        display_label(best["label"]),
        *("" if share is None else f"{share:.0%}" for share in shares),
    ]
