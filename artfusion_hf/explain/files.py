"""Explains one painting into a folder."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ..errors import UserError, printable
from ..inference.loading import ModelName
from ..models.image_sources import ImageReadError
from ..outputs import check_output, staged, write_json
from .drawing import OPACITY, words_chart
from .explainer import Explainer
from .explanation import Explanation
from .methods import DEFAULT_METHOD, METHODS

FORMAT_VERSION = 1
_CHARTED_WORDS = 15


def write_explanations(
    image: str,
    output: str | os.PathLike[str],
    model: ModelName = "base",
    methods: Sequence[str] = (),
    overwrite: bool = False,
    opacity: float = OPACITY,
    layer: int | None = None,
    head: int | None = None,
    samples: int | None = None,
    text: str | None = None,
    **asked: Any,
) -> dict[str, Any]:
    """Returns what it writes to `explanation.json`. `asked` may give a `target`, `against` and `label`."""
    check_output(Path(output), overwrite, as_folder=True)
    explainer = Explainer(model)
    methods = explainer.expand(methods or ["attention" if (layer, head) != (None, None) else DEFAULT_METHOD])
    explainer.check(methods, layer, head, samples, text)
    try:
        painting = explainer.read(image)
    except ImageReadError as error:
        raise UserError(printable(f"Cannot read {image}: {error}")) from error

    question, explanations = explainer.ask(painting, samples=samples, text=text, **asked), []
    for name in methods:
        with tqdm(desc=METHODS[name].title, unit="pass", mininterval=1, disable=METHODS[name].is_quick) as bar:
            part: dict[str, Any] = {"layer": layer, "head": head} if name == "attention" else {}
            watched = replace(question, progress=partial(_advance, bar), **part)
            explanations.append(Explanation.of(watched, name, painting, explainer.processor.crop_to_square))
    words = explainer.words(painting, text or "", **asked)

    first = explanations[0]
    summary = {
        "format_version": FORMAT_VERSION,
        "file": image,
        "target": first.target,
        "against": first.against,
        "probability": first.probability,
        "methods": {explanation.method: explanation.title for explanation in explanations},
        "fusion_weights": None,
        "words": [word._asdict() for word in words],
    }
    with staged(Path(output)) as scratch:
        for explanation in explanations:
            explanation.picture(opacity).save(scratch / f"{explanation.method}.png")
            np.save(scratch / f"{explanation.method}.npy", explanation.map)
        if first.fusion_weights is not None and (chart := first.fusion_chart()):
            chart.save(scratch / "fusion.png")
            texture, composition = first.fusion_weights.T.tolist()
            summary["fusion_weights"] = {"texture": texture, "composition": composition}
        if words:
            words_chart(words[:_CHARTED_WORDS], f"Words: {first.claim}").save(scratch / "words.png")
        write_json(scratch / "explanation.json", summary)
    return summary


def _advance(bar: tqdm, done: int, total: int) -> None:
    bar.total = total
    bar.update(done - bar.n)
