"""Labels for many inputs, one record each."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..models.image_sources import ImageReadError
from .inputs import Input
from .runtime import Runtime


def predict(runtime: Runtime, inputs: Sequence[Input], top_k: int) -> Iterator[dict[str, Any]]:
    """Yields `{"file", "predictions"}` or `{"file", "error"}` for each input, in order."""
    labels = runtime.model.config.id2label
    results = runtime.stream_scores(item.source for item in inputs if item.source is not None)
    for item in inputs:
        scores = ImageReadError("no such image") if item.source is None else next(results)
        if isinstance(scores, ImageReadError):
            yield {"file": item.file, "error": str(scores)}
        else:
            best = scores.topk(min(top_k, len(scores)))
            ranked = zip(best.indices.tolist(), best.values.tolist(), strict=True)
            yield {"file": item.file, "predictions": [{"label": labels[i], "score": score} for i, score in ranked]}
