"""Gives a trained model its `plausible` sets and its `is_artwork` test."""

import pandas as pd
import torch

from ..data.splits import related_groups
from ..inference.text_tower import TextTower
from ..models.heads import head_scores
from ..models.trust import summary
from .artwork import from_examples, from_words
from .conformal import fit_thresholds
from .fitting import Fitting
from .non_art import non_art_pictures

_SAMPLE = 2048


def add_trust(fitting: Fitting) -> None:
    model, config, examples = fitting.model, fitting.model.config, fitting.examples
    config.plausible_thresholds = {}
    for inputs, (held_out, logits) in fitting.held_out_logits().items():
        scores = {name: values.numpy() for name, values in head_scores(config, logits).items()}
        groups = related_groups(*(held_out.rows[column] for column in examples.corpus.group_columns)).max() + 1
        counts = examples.part("train").counts
        config.plausible_thresholds[inputs] = fit_thresholds(examples.heads, scores, held_out.truth, counts, groups)

    def summaries(rows: pd.DataFrame) -> torch.Tensor:
        rows = rows.sort_values("digest").head(_SAMPLE)
        cache = fitting.cached(rows)
        return torch.cat([summary(cache.read([digest])) for digest in rows["digest"]])

    held_out_summaries = summaries(examples.part("validation").rows)
    pictures = fitting.processor(list(non_art_pictures()), return_tensors="pt")["pixel_values"]
    drawn = summary(fitting.frozen()[0].features(pictures)).cpu()
    if config.use_label_prior and not fitting.record["tuned_backbones"]:
        detector = from_words(TextTower(config), held_out_summaries, drawn)
    else:
        detector = from_examples(summaries(fitting.training_rows()), held_out_summaries, drawn)
    model.artwork = detector.to(model.device)
    config.artwork_detector = [*detector.sizes, len(detector.centre)]
