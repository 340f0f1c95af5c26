"""Pairs a model's answers with the truth. Of a text-image model, it also measures what the text added or gave away."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ..auto import ArtFusionNetConfig
from ..data.corpus import Corpus
from ..data.texts import joined_text
from ..inference.text_reader import TextReader
from ..models.configuration_multimodal import DECISION_RULES
from ..models.heads import Head, head_scores, trained_heads
from ..models.trust import inputs_name, plausible_mask
from .giveaways import Mask, contains_label, has_date, names_artist
from .report import Scored
from .scores import Scorer


def score_labels(
    config: ArtFusionNetConfig,
    corpus: Corpus,
    rows: pd.DataFrame,
    heads: dict[str, Head],
    scores: dict[str, Tensor],
    reader: TextReader | None,
) -> list[Scored]:
    """`heads` maps columns to heads. `scores` has their probabilities from the images, NaN where there is none."""
    if reader is None:
        labels = (Scored.matching(corpus, name, head, rows, scores[head.name].numpy()) for name, head in heads.items())
        return [replace(scored, plausible=_coverage(config, scored, ["image"] * len(scored.rows))) for scored in labels]
    comparison = _Comparison(corpus, rows, reader.image_logits(scores), reader)
    return [comparison.score(column, head) for column, head in heads.items()]


def _coverage(config: ArtFusionNetConfig, scored: Scored, inputs: list[str]) -> dict[str, float] | None:
    """How often the plausible set holds the true class, and how large it is."""
    masks = [
        plausible_mask(config, scored.head, row, name)
        for row, name in zip(torch.tensor(scored.probabilities), inputs, strict=True)
    ]
    if not masks or any(mask is None for mask in masks):
        return None
    sets = np.array(masks)
    covered = (sets & scored.truth).any(axis=1)
    by_class = [covered[members].mean() for members in scored.truth.T if members.any()]
    return {"coverage": covered.mean(), "class_coverage": np.mean(by_class).item(), "size": sets.sum(axis=1).mean()}


class _Comparison:
    def __init__(self, corpus: Corpus, rows: pd.DataFrame, image: Tensor, reader: TextReader) -> None:
        self.corpus, self.rows, self.image, self.reader = corpus, rows, image, reader
        self.texts = joined_text(rows, corpus.text_columns)
        self.artists = pd.Series(rows[corpus.artist] if corpus.artist else None, rows.index, object).fillna("")
        self.text = reader.logits(list(self.texts))

    def score(self, column: str, head: Head) -> Scored:
        config, decide = self.reader.config.image_config, self.reader.decide
        mask = Mask(head.classes)
        pairs = zip(self.texts, self.artists, strict=True)
        masked = self.reader.logits([text and mask(text, artist) for text, artist in pairs])
        logits = {"image": self.image, "text": self.text, "masked_text": masked}
        logits |= {rule: decide(self.image, self.text, rule)["all_logits"] for rule in DECISION_RULES}
        logits |= {"masked": decide(self.image, masked)["all_logits"]}
        tables = {name: head_scores(config, values)[head.name].numpy() for name, values in logits.items()}

        scored = Scored.matching(self.corpus, column, head, self.rows, tables[self.reader.config.decision_rule])
        kept = self.rows.index.get_indexer(scored.rows.index)
        has_image, has_text = (~np.isnan(tables[branch][kept, 0]) for branch in ("image", "text"))
        both = has_image & has_text

        def measure(name: str, chosen: np.ndarray) -> dict[str, float] | None:
            if not chosen.any():
                return None
            truth = scored.truth[chosen] if scored.is_multi_label else scored.truth[chosen].argmax(axis=1)
            # A text of which the mask leaves nothing has no opinion.
            probabilities = np.nan_to_num(tables[name][kept][chosen], nan=1 / len(head.classes))
            overall, _ = Scorer(probabilities.astype(float), truth)(np.ones(len(truth)))
            return {measure: overall[measure] for measure in ("accuracy", "macro_f1")}

        weights = self.reader.decision.weights[trained_heads(config).index(head) if head.span else 0]
        findings = {
            "columns": self.corpus.text_columns,
            "num_without_image": int((~has_image).sum()),
            "num_without_text": int((~has_text).sum()),
            "num_with_both": int(both.sum()),
            "text_weight": (weights[1] / weights.sum().clamp_min(1e-6)).item(),
            "rules": {name: measure(name, both) for name in ("image", "text", *DECISION_RULES)},
            **self._giveaways(scored, has_text),
            "masked": measure("masked", np.ones_like(both)),
            "masked_text": measure("masked_text", both),
        }
        inputs = list(map(inputs_name, zip(has_image, has_text, strict=True)))
        return replace(scored, text=findings, plausible=_coverage(config, scored, inputs))

    def _giveaways(self, scored: Scored, has_text: np.ndarray) -> dict[str, Any]:
        """The share of the texts that hold each kind."""
        texts, artists = (values[scored.rows.index[has_text]] for values in (self.texts, self.artists))
        labels = (np.array(scored.head.classes)[truth] for truth in scored.truth[has_text])
        named = list(map(names_artist, texts, artists))
        found = {
            "contains_label": named
            if scored.column == self.corpus.artist
            else [any(contains_label(text, name) for name in names) for text, names in zip(texts, labels, strict=True)],
            "names_artist": named if self.corpus.artist else [],
            "has_date": list(map(has_date, texts)),
        }
        return {name: float(np.mean(flags)) if flags else None for name, flags in found.items()}
