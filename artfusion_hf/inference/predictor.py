"""Probabilities for many images, from one model or the mean of several, and from one view or the mean of several."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from ..data.listing import names_a_file
from ..errors import UserError
from ..models.heads import BRANCHES, Head, all_heads, head_scores, ranked, ranked_with_branches
from ..models.image_sources import ImageReadError
from ..models.pipeline_artfusionnet import IMAGES_ONLY
from ..models.text_limits import text_fault
from .inputs import Input
from .loading import ModelName, load_runtime
from .text_reader import TextReader
from .views import NUM_VIEWS


class Predictor:
    """Its `heads` are those that all of the models have."""

    def __init__(self, models: ModelName | Sequence[ModelName], tta: bool = False) -> None:
        self.models = [models] if isinstance(models, str | os.PathLike) else list(models)
        self.runtimes, readers = zip(*map(load_runtime, self.models), strict=True)
        if len(readers) > 1 and any(readers):
            raise UserError("An ensemble takes models that read images only.")
        self.reader: TextReader | None = readers[0]
        self.views = range(NUM_VIEWS if tta else 1)
        first, *others = ([head[:3] for head in all_heads(runtime.model.config)] for runtime in self.runtimes)
        if any(heads[0] != first[0] for heads in others):
            raise UserError("The models of an ensemble must have the same label and classes.")
        heads = all_heads(self.runtimes[0].model.config)
        self.heads = [head for head in heads if all(head[:3] in theirs for theirs in others)]

    def text_columns(self, wanted: bool) -> list[str]:
        """Those that the model remembers. Text that the user `wanted` read is never ignored."""
        if wanted and self.reader is None:
            raise UserError(IMAGES_ONLY)
        return self.reader.config.text_columns if self.reader else []

    def stream(self, sources: Sequence[str]) -> Iterator[dict[str, Tensor] | ImageReadError]:
        """Yields, for each source in order, each head's probabilities from the image alone."""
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
            if self.reader:
                yield {"file": item.file} | self._with_text(self.reader, item, scores, top_k)
            elif isinstance(scores, ImageReadError):
                yield {"file": item.file, "error": str(scores)}
            else:
                yield {"file": item.file} | self._record(
                    [ranked(head, scores[head.name], top_k) for head in self.heads]
                )

    def _with_text(
        self, reader: TextReader, item: Input, scores: dict[str, Tensor] | ImageReadError, top_k: int
    ) -> dict[str, Any]:
        """A row whose image cannot be read gets the text's answer, and the cause as `image_error`."""
        if fault := text_fault(item.text or ""):
            return {"error": fault}
        text_logits, notes = reader.logits([item.text]), {}
        if not isinstance(scores, ImageReadError):
            image_logits = reader.image_logits(scores)[None]
        elif text_logits.isnan().any():
            return {"error": f"{scores}, and no text"}
        else:
            image_logits = torch.full_like(text_logits, torch.nan)
            notes = {"image_error": str(scores)} if names_a_file(item.file) else {}
        output, config = reader.decide(image_logits, text_logits), reader.config.image_config
        answers = [ranked_with_branches(config, head, top_k=top_k, **output) for head in self.heads]
        return self._record(answers) | {"branches": _verdicts(self.heads[0], output)} | notes

    def _record(self, answers: list[Any]) -> dict[str, Any]:
        others = {head.name: answer for head, answer in zip(self.heads[1:], answers[1:], strict=True)}
        return {"predictions": answers[0]} | ({"other_labels": others} if others else {})


def _verdicts(head: Head, output: dict[str, Tensor]) -> dict[str, dict[str, Any] | None]:
    """Each branch's own best label, and its share of the decision."""
    logits, weights = output["branch_logits"][0, :, head.span], output["branch_weights"][0, 0].tolist()
    scores = logits.sigmoid() if head.is_multi_label else logits.softmax(dim=1)
    return {
        branch: ranked(head, row, 1)[0] | {"weight": weight} if weight else None
        for branch, row, weight in zip(BRANCHES, scores, weights, strict=True)
    }
