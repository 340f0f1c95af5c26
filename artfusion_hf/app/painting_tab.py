"""One painting: its labels at once, and then why."""

from typing import Any

import gradio as gr

from ..evaluation.plots import display_label
from ..explain.drawing import OPACITY
from ..explain.explanation import Explanation
from ..explain.methods import DEFAULT_METHOD, METHODS
from .engines import Engines
from .parts import answers_by_head, as_label, painting_input, plain_errors, predict_one, trust_notes

_OWN_ANSWER, _NO_RIVAL = ("the model's answer", ""), ("anything else", "")


def painting_tab(engines: Engines, examples: list[str]) -> None:
    heads = engines.predictor.heads
    with gr.Row():
        with gr.Column():
            painting = painting_input("Drop, paste or photograph a painting", height=360)
            gr.Examples(examples, painting, label="Or try one that we drew", api_visibility="private")
        with gr.Column():
            labels = [
                gr.Label(
                    label=display_label(head.name).capitalize(),
                    num_top_classes=2 if index else 5,
                    show_heading=not index,
                )
                for index, head in enumerate(heads)
            ]
            labels.append(gr.HTML(elem_id="trust"))

    def classify(image: str | None) -> Any:
        """The most likely labels of a painting, and how far to trust them."""
        answers: list[Any] = [None] * len(heads) + [""]
        if image:
            record = predict_one(engines.predictor, image)
            answers = [*map(as_label, answers_by_head(engines.predictor, record).values()), trust_notes(record)]
        return answers

    classified = painting.change(
        classify, painting, labels, api_name="classify", concurrency_limit=2, trigger_mode="always_last"
    )
    classified.failure(lambda: classify(None), None, labels, api_visibility="private")  # Not the last painting's.
    _why(engines, painting, classified)


def _why(engines: Engines, painting: gr.Image, classified: Any) -> None:
    explainer = engines.explainer
    first = "attention" if "attention" in explainer.methods else DEFAULT_METHOD
    classes = list({name: (display_label(name), name) for head in explainer.heads for name in head.classes}.values())
    explanation = gr.State(time_to_live=3600)
    with gr.Row():
        with gr.Column():
            overlay = gr.Image(
                label="Why",
                interactive=False,
                height=500,
                format="jpeg",
                buttons=["download", "fullscreen"],
                elem_id="overlay",
            )
        with gr.Column():
            method = gr.Dropdown(
                [(METHODS[name].title, name) for name in explainer.methods],
                value=first,
                label="Method",
                filterable=False,
            )
            with gr.Row():
                target = gr.Dropdown([_OWN_ANSWER, *classes], value="", label="Why", min_width=220)
                against = gr.Dropdown([_NO_RIVAL, *classes], value="", label="and not", min_width=220)
            with gr.Row(visible=first == "attention") as of_attention:
                layer = gr.Slider(0, max(1, explainer.num_layers), 0, step=1, label="Layer (0 is all)", min_width=220)
                head = gr.Slider(0, max(1, explainer.num_heads), 0, step=1, label="Head (0 is all)", min_width=220)
            opacity = gr.Slider(0, 1, OPACITY, step=0.05, label="Opacity")
            fusion = gr.Image(
                label="Fusion weights", show_label=False, interactive=False, buttons=[], format="png", elem_id="fusion"
            )

    def explain(
        image: str | None,
        method: str,
        target: str,
        against: str,
        layer: float,
        head: float,
        opacity: float,
        progress: gr.Progress = gr.Progress(),  # noqa: B008 (Gradio looks for this default)
    ) -> tuple[Any, ...]:
        """A map of the evidence on the painting, and the weights of texture and composition."""
        if not image:
            return None, None, None
        parts: dict[str, Any] = (
            {"layer": int(layer) or None, "head": int(head) or None} if method == "attention" else {}
        )
        with plain_errors():
            found = explainer.explain(
                image, method, target or None, against or None, progress=lambda *done: progress(done), **parts
            )
        return found.picture(opacity), found.fusion_chart(), found

    def redraw(found: Explanation | None, opacity: float) -> Any:
        return found.picture(opacity) if found else None

    def for_a_label(name: str) -> str:
        """Attention is the same for every label, so asking about one moves to a method that can answer."""
        return name if METHODS[name].is_class_specific else DEFAULT_METHOD

    inputs, outputs = [painting, method, target, against, layer, head, opacity], [overlay, fusion, explanation]
    slow = {"concurrency_limit": 2, "concurrency_id": "explain", "show_progress_on": overlay}
    private = {"api_visibility": "private", "trigger_mode": "always_last"}
    classified.success(explain, inputs, outputs, api_name="explain", **slow)
    classified.failure(lambda: (None, None, None), None, outputs, **private)
    gr.on([method.input, layer.change, head.change], explain, inputs, outputs, **slow, **private)
    gr.on([target.input, against.input], for_a_label, method, method, **private).then(
        explain, inputs, outputs, **slow, **private
    )
    method.change(lambda name: gr.Row(visible=name == "attention"), method, of_attention, **private)
    opacity.change(redraw, [explanation, opacity], overlay, show_progress="hidden", **private)
