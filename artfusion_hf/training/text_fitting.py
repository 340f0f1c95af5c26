"""Trains a text-image model: each branch on the rows that have its input, and then the weights that join them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy.optimize import minimize

from ..auto import ArtFusionNetForMultimodalClassification, ArtFusionNetProcessor
from ..data.texts import joined_text
from ..errors import UserError
from ..inference.text_reader import TextReader
from ..models.decision_fusion import join
from ..models.heads import Head
from ..models.text_encoder import EncoderAndWords
from .examples import Examples
from .feature_cache import FeatureCache
from .fitting import Fitting
from .losses import head_loss
from .recipe import Recipe
from .text_cache import TextCache

_EVEN = np.array([0.5, 0.5, 0.0])
_PRIOR_ROWS = 2  # So that a handful of validation rows cannot silence a branch.


class TextFitting(Fitting):
    """The same stages as for images. A row's `digest` here is that of its text."""

    def __init__(self, reader: TextReader, examples: Examples, work: Path, logs: Path) -> None:
        self.cache = TextCache(reader)
        digests = self.cache.add(list(joined_text(examples.rows, examples.corpus.text_columns)))
        examples = replace(examples, rows=examples.rows.assign(digest=digests, image=""))
        super().__init__(reader.branch, examples.having("digest", "text"), work, logs, reader.processor.image_processor)

    def run(self, recipe: Recipe) -> None:
        if isinstance(words := self.model.embed, EncoderAndWords):
            digests = self.examples.part("train").rows["digest"]
            uses = torch.zeros(len(words.rarity))
            for digest in digests:
                uses += words.counts(self.cache.read([digest])["tokens"].cpu())[0].sign()
            words.rarity.copy_((1 + torch.log((1 + len(digests)) / (1 + uses))) * (uses > 0))
        super().run(recipe.text_stage(self.model.config.text_architecture, self.examples.part("train").size))

    def cached(self, rows: pd.DataFrame, views: int = 1) -> FeatureCache:
        return self.cache


class MultimodalFitting(Fitting):
    """Its own stages are the image branch's."""

    def __init__(
        self, model: ArtFusionNetForMultimodalClassification, examples: Examples, work: Path, logs: Path
    ) -> None:
        super().__init__(model.image_model, examples.having("image", "an image"), work, logs)
        self.decision = model.eval().decision
        self.reader = TextReader(model, ArtFusionNetProcessor.from_config(model.config))
        self.text = TextFitting(self.reader, examples, work / "text", logs)

    def run(self, recipe: Recipe) -> None:
        if not self._paired().size:
            raise UserError("No validation row has both an image and text, so their weights cannot be learnt.")
        super().run(recipe)
        self.text.run(recipe)
        self.record["text"] = {name: self.text.record[name] for name in ("best_epoch", "history", "calibration")}
        self._fit_decision()

    def _paired(self) -> Examples:
        validation = self.examples.part("validation")
        return validation.where(validation.rows.index.isin(self.text.examples.rows.index))

    def _paired_logits(self) -> tuple[torch.Tensor, torch.Tensor]:
        rows = self._paired().rows
        return self.logits(rows), self.text.logits(self.text.examples.rows.loc[rows.index])

    def held_out_logits(self) -> dict[str, tuple[Examples, torch.Tensor]]:
        assert self.reader is not None
        both = self._paired(), self.reader.decide(*self._paired_logits())["all_logits"]
        return super().held_out_logits() | {"text": self.text.held_out_logits()["image"], "image and text": both}

    @torch.no_grad()
    def _fit_decision(self) -> None:
        """On its own training rows each branch is nearly always right, which says nothing about which to trust."""
        paired, decision = self._paired(), self.decision
        logits = torch.stack(self._paired_logits(), dim=1).double()
        truth, counts = torch.tensor(paired.truth).float(), self.examples.part("train").counts
        for index, head in enumerate(paired.heads):
            frequencies = torch.tensor(np.log(counts[head.span] / counts[head.span].mean()))
            fitted = fit_weights(head, logits, truth, frequencies)
            decision.weights[index] = fitted[:2]
            decision.bias[head.span] = fitted[2] * frequencies


def fit_weights(head: Head, logits: torch.Tensor, truth: torch.Tensor, frequencies: torch.Tensor) -> torch.Tensor:
    """The image's weight, the text's, and that of the class frequencies, which both branches have already counted."""
    alone, logits, truth = head._replace(span=slice(None)), logits[..., head.span], truth[:, head.span]

    def loss(values: np.ndarray) -> float:
        joined = join(logits, torch.tensor(values[:2]), "learned", head.is_multi_label) + values[2] * frequencies
        total = head_loss(alone, joined, truth, torch.ones(len(frequencies)), 0).sum().item()
        return total + _PRIOR_ROWS * np.square(values - _EVEN).sum()

    return torch.tensor(minimize(loss, _EVEN, bounds=[(0, 3), (0, 3), (-2, 2)], options={"eps": 1e-3}).x)
