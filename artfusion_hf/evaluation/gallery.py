"""The report's error gallery: the most confident mistakes and the most confused pairs, and where the model looked."""

import base64
import io
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from PIL import Image

from ..explain import drawing
from ..explain.explainer import Explainer
from ..explain.explanation import Explanation
from ..inference.loading import Classifier, ModelName
from ..models.image_sources import ImageReadError

MISTAKES, PAIRS, EXAMPLES_A_PAIR = 6, 3, 2
_SIDE = 300


def error_gallery(
    model: ModelName | Classifier,
    images: Sequence[str | None],
    files: Sequence[str],
    truth: np.ndarray,
    probabilities: np.ndarray,
    classes: Sequence[str],
    label: str | None = None,
) -> dict[str, Any] | None:
    """The data of `gallery.html.jinja`, or `None` with no mistake to show.

    `truth` and `probabilities` are (rows, classes), and `label` names the model's head that they belong to.
    A model with no attention is shown with Grad-CAM or, failing that, with saliency alone.
    """
    images, files = list(images), list(files)
    predicted = probabilities.argmax(axis=1)
    actual = np.where(truth, probabilities, -1).argmax(axis=1)
    wrong = [row for row in np.argsort(-probabilities.max(axis=1), kind="stable") if predicted[row] != actual[row]]
    showable = [row for row in wrong if isinstance(images[row], str)]
    if not showable:
        return None
    explainer = Explainer(model)
    method = next(name for name in ("attention", "gradcam", "saliency") if name in explainer.methods)

    @cache
    def card(row: int) -> dict[str, Any] | None:
        try:
            painting = explainer.read(images[row] or "")
        except ImageReadError:
            return None
        question = explainer.ask(painting, classes[predicted[row]], label=label)
        painting.thumbnail((_SIDE, _SIDE))
        looked, salient = (
            Explanation.of(question, name, painting, explainer.processor.crop_to_square)
            for name in (method, "saliency")
        )
        return {
            "file": files[row],
            "true": [classes[index] for index in np.flatnonzero(truth[row]).tolist()],
            "predicted": classes[predicted[row]],
            "score": float(probabilities[row, predicted[row]]),
            "painting": _data_url(painting),
            "overlay": _data_url(looked.overlay()),
            "saliency": _data_url(salient.overlay(1).reduce(3)),
        }

    def cards(rows: Sequence[int], count: int) -> list[dict[str, Any]]:
        return list(filter(None, map(card, rows[:count])))

    pair_of = {row: tuple(sorted((actual[row], predicted[row]))) for row in wrong}
    unshown_first = showable[MISTAKES:] + showable[:MISTAKES]
    pairs = [
        {
            "classes": [classes[index] for index in pair],
            "count": count,
            "cards": cards([row for row in unshown_first if pair_of[row] == pair], EXAMPLES_A_PAIR),
        }
        for pair, count in Counter(pair_of.values()).most_common(PAIRS)
    ]
    ramp = np.linspace(-1, 1, 120)[None].repeat(10, axis=0)
    colours = drawing.colour_scale(ramp, is_signed=method == "gradcam").to_rgba(ramp, bytes=True)
    legend = _data_url(Image.fromarray(colours).convert("RGB"))
    return {"method": method, "legend": legend, "mistakes": cards(showable, MISTAKES), "pairs": pairs}


def _data_url(image: Image.Image) -> str:
    content = io.BytesIO()
    image.save(content, "JPEG", quality=80)
    return f"data:image/jpeg;base64,{base64.b64encode(content.getvalue()).decode()}"
