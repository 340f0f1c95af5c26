"""Probabilities for many images, from one model or the mean of several, and from one view or the mean of several."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..auto import ArtFusionNetConfig
from ..errors import UserError
from ..models.heads import BRANCHES, Head, all_heads, head_scores, ranked, ranked_with_branches
from ..models.image_sources import ImageReadError
from ..models.pipeline_artfusionnet import IMAGES_ONLY
from ..models.text_limits import text_fault
from ..models.trust import inputs_name, verdicts
from ..workers import Result
from .inputs import Input
from .loading import ModelName, load_runtime, model_folder
from .reading import Batch
from .text_reader import TextReader
from .views import NUM_VIEWS, view

Scores = dict[str, Tensor]


class Seen(NamedTuple):
    """What an image alone says."""

    scores: Scores
    artwork_margin: Tensor


class Predictor:
    """Its `heads` are those that all of the models have."""

    def __init__(self, models: ModelName | Sequence[ModelName], tta: bool = False) -> None:
        self.models = [models] if isinstance(models, str | os.PathLike) else list(models)
        self.folders = list(map(model_folder, self.models))
        self.runtimes, readers = zip(*map(load_runtime, self.folders), strict=True)
        if len(readers) > 1 and any(readers):
            raise UserError("An ensemble takes models that read images only.")
        self.reader: TextReader | None = readers[0]
        self.views = range(NUM_VIEWS if tta else 1)
        first, *others = ([head[:3] for head in all_heads(runtime.model.config)] for runtime in self.runtimes)
        if any(heads[0] != first[0] for heads in others):
            raise UserError("The models of an ensemble must have the same label and classes.")
        self.config = self.runtimes[0].model.config
        heads = all_heads(self.config)
        self.heads = [head for head in heads if all(head[:3] in theirs for theirs in others)]
        # Models that see an image in the same way share its decoding.
        self._ways = [runtime.processor.to_json_string() for runtime in self.runtimes]
        self._readers = {way: runtime.processor.square for way, runtime in zip(self._ways, self.runtimes, strict=True)}

    def text_columns(self, wanted: bool) -> list[str]:
        """Those that the model remembers. Text that the user `wanted` read is never ignored."""
        if wanted and self.reader is None:
            raise UserError(IMAGES_ONLY)
        return self.reader.config.text_columns if self.reader else []

    def stream(self, sources: Iterable[str]) -> Iterator[Scores | ImageReadError]:
        """Yields, for each source in order, each head's probabilities from the image alone."""
        results = self._stream(lambda batch: batch.each(self._look), sources)
        return (seen.scores if isinstance(seen, Seen) else seen for seen in results)

    def predict(self, inputs: Sequence[Input], top_k: int) -> Iterator[dict[str, Any]]:
        """Yields `{"file", "predictions", "plausible", "is_artwork", "other_labels"}` or `{"file", "error"}`."""

        def records(batch: Batch) -> list[dict[str, Any]]:
            results = enumerate(batch.each(self._look), batch.start)
            return [{"file": inputs[row].file} | self._answer(inputs[row], seen, top_k) for row, seen in results]

        return self._stream(records, (item.source for item in inputs))

    def _stream(self, answer: Callable[[Batch], Iterable[Result]], sources: Iterable[Any]) -> Iterator[Result]:
        runtime = min(self.runtimes, key=lambda runtime: runtime.is_tuned)  # Only tuned ones can be shared by threads.
        return runtime.stream(answer, sources, list(self._readers.values()), runtime.batch_size)

    def _look(self, *squares: Tensor) -> list[Seen]:
        answers, margins, by_way = [], [], dict(zip(self._readers, squares, strict=True))
        for way, runtime in zip(self._ways, self.runtimes, strict=True):
            pixel_values = runtime.pixel_values(by_way[way])
            for number in self.views:
                outputs = runtime.outputs(runtime.features(view(pixel_values, number)))
                answers.append(head_scores(runtime.model.config, outputs["all_logits"]))
                margins.append(outputs["artwork_margin"])
        means = {head.name: torch.stack([scores[head.name] for scores in answers]).mean(dim=0) for head in self.heads}
        rows = (dict(zip(means, row, strict=True)) for row in zip(*means.values(), strict=True))
        return list(map(Seen, rows, torch.stack(margins).nanmean(dim=0)))

    def _answer(self, item: Input, seen: Seen | ImageReadError, top_k: int) -> dict[str, Any]:
        if self.reader:
            return self._with_text(self.reader, item, seen, top_k)
        if isinstance(seen, ImageReadError):
            return {"error": str(seen)}
        trust = verdicts(self.config, self.heads[0], seen.scores[self.heads[0].name], seen.artwork_margin)
        return self._record([ranked(head, seen.scores[head.name], top_k) for head in self.heads]) | trust

    def _with_text(self, reader: TextReader, item: Input, seen: Seen | ImageReadError, top_k: int) -> dict[str, Any]:
        """A row whose image cannot be read gets the text's answer, and the cause as `image_error`."""
        from ..data.listing import names_a_file  # It brings pandas, which a first label need not wait for.

        if fault := text_fault(item.text or ""):
            return {"error": fault}
        text_logits, notes = reader.logits([item.text]), {}
        if isinstance(seen, Seen):
            image_logits, margin = reader.image_logits(seen.scores)[None], seen.artwork_margin
        elif text_logits.isnan().any():
            return {"error": f"{seen}, and no text"}
        else:
            image_logits, margin = torch.full_like(text_logits, torch.nan), None
            notes = {"image_error": str(seen)} if names_a_file(item.file) else {}
        output, config, first = reader.decide(image_logits, text_logits), reader.config.image_config, self.heads[0]
        answers = [ranked_with_branches(config, head, top_k=top_k, **output) for head in self.heads]
        scores = head_scores(config, output["all_logits"])[first.name][0]
        trust = verdicts(config, first, scores, margin, inputs_name(output["branch_weights"][0, 0]))
        return self._record(answers) | trust | {"branches": _branch_answers(config, first, output)} | notes

    def _record(self, answers: list[Any]) -> dict[str, Any]:
        others = {head.name: answer for head, answer in zip(self.heads[1:], answers[1:], strict=True)}
        return {"predictions": answers[0]} | ({"other_labels": others} if others else {})


def _branch_answers(config: ArtFusionNetConfig, head: Head, output: dict[str, Tensor]) -> dict[str, Any]:
    """Each branch's own best label, and its share of the decision."""
    scores = head_scores(config, output["branch_logits"][0])[head.name]
    weights = output["branch_weights"][0, 0].tolist()
    return {
        branch: ranked(head, row, 1)[0] | {"weight": weight} if weight else None
        for branch, row, weight in zip(BRANCHES, scores, weights, strict=True)
    }
