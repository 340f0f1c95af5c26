"""Probabilities for many images, from one model or the mean of several, and from one view or the mean of several."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from ..errors import UserError
from ..models.heads import all_heads, head_scores, ranked
from ..models.image_sources import ImageReadError
from .inputs import Input
from .loading import ModelName, load_runtime
from .views import NUM_VIEWS


class Predictor:
    """Its `heads` are those that all of the models have."""

    def __init__(self, models: ModelName | Sequence[ModelName], tta: bool = False) -> None:
        self.models = [models] if isinstance(models, str | os.PathLike) else list(models)
        self.runtimes = list(map(load_runtime, self.models))
        self.views = range(NUM_VIEWS if tta else 1)
        first, *others = ([head[:3] for head in all_heads(runtime.model.config)] for runtime in self.runtimes)
        if any(heads[0] != first[0] for heads in others):
            raise UserError("The models of an ensemble must have the same label and classes.")
        heads = all_heads(self.runtimes[0].model.config)
        self.heads = [head for head in heads if all(head[:3] in theirs for theirs in others)]

    def stream(self, sources: Sequence[str]) -> Iterator[dict[str, Tensor] | ImageReadError]:
        """Yields, for each source in order, each head's probabilities."""
        runtimes = [runtime for runtime in self.runtimes for _ in self.views]
        streams = [runtime.stream_features(sources, view) for runtime in self.runtimes for view in self.views]
        for results in zip(*streams, strict=True):
            if errors := [result for result in results if isinstance(result, ImageReadError)]:
                yield errors[0]
                continue
            answers = [
                head_scores(runtime.model.config, runtime.logits(features))
                for runtime, features in zip(runtimes, results, strict=True)
            ]
            yield {head.name: torch.cat([scores[head.name] for scores in answers]).mean(dim=0) for head in self.heads}

    def predict(self, inputs: Sequence[Input], top_k: int) -> Iterator[dict[str, Any]]:
        """Yields `{"file", "predictions"}` or `{"file", "error"}`. Further heads come under `other_labels`."""
        results = self.stream([item.source for item in inputs if item.source is not None])
        for item in inputs:
            scores = ImageReadError("no such image") if item.source is None else next(results)
            if isinstance(scores, ImageReadError):
                yield {"file": item.file, "error": str(scores)}
                continue
            answers = {head.name: ranked(head, scores[head.name], top_k) for head in self.heads}
            record = {"file": item.file, "predictions": answers.pop(self.heads[0].name)}
            yield record | ({"other_labels": answers} if answers else {})
