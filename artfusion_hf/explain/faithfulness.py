"""Deletion and insertion (Petsiuk et al., 2018): do the passages that a map ranks first really carry the answer?"""

import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.stats import bootstrap
from torch import Tensor

from ..data.corpus import Corpus
from ..data.labels import split_name
from ..data.loading import read_corpus
from ..data.options import CorpusOptions
from ..data.sources import Source, source_name
from ..data.splits import related_groups
from ..errors import Skipped, UserError, announce
from ..inference.loading import ModelName
from ..models.image_sources import ImageReadError
from ..outputs import check_output, staged, write_json
from ..workers import progress
from .explainer import Explainer
from .methods import METHODS
from .question import Question, spread

FORMAT_VERSION = 1
STEPS = 10
RIVALS = ("random", "saliency")
_RANDOM_MAPS = 3


def deletion_and_insertion(question: Question, maps: Tensor, steps: int = STEPS) -> np.ndarray:
    """For each map, the areas under the target's probability as pixels are veiled, and as they are restored."""
    ranks = maps.flatten(1).argsort(dim=1, descending=True, stable=True).argsort(dim=1).view_as(maps)
    first = ranks[:, None] < (torch.arange(1, steps, device=maps.device) / steps * maps[0].numel())[:, None, None]
    everything = torch.ones_like(first[0, :1])
    masks = torch.cat([everything, ~everything, torch.stack([~first, first], dim=1).flatten(0, 2)])
    probabilities = question.target.probability(question.logits_showing(masks))
    inner = probabilities[2:].view(len(maps), 2, steps - 1)
    return ((probabilities[:2].mean() + inner.sum(dim=2)) / steps).numpy()  # The trapezium rule.


def score_painting(question: Question, methods: Sequence[str], steps: int, generator: torch.Generator) -> np.ndarray:
    """A row for each method, then one for random maps. These are as smooth as real ones: speckle is easy to beat."""
    maps = [METHODS[name].compute(question) for name in methods]
    maps += [spread(grid, question.side) for grid in torch.rand(_RANDOM_MAPS, 7, 7, generator=generator)]
    areas = deletion_and_insertion(question, torch.stack(maps).to(question.tracer.model.device), steps)
    return np.vstack([areas[: len(methods)], areas[len(methods) :].mean(axis=0)])


@torch.inference_mode(False)
def measure_faithfulness(
    source: Source,
    output: str | os.PathLike[str],
    model: ModelName = "base",
    methods: Sequence[str] = (),
    split: str | None = None,
    paintings: int = 100,
    steps: int = STEPS,
    overwrite: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Scores maps of the model's own answers, and returns what it writes to `faithfulness.json`."""
    check_output(Path(output), overwrite, as_folder=True)
    explainer = Explainer(model)
    methods = explainer.expand([*(methods or ["quick"]), "saliency"])
    explainer.check(methods)
    corpus = read_corpus(source, CorpusOptions(**options), fallback_label=explainer.heads[0].name)
    split = (split_name(split) or split) if split else corpus.scored_split() if corpus.has_given_splits else "all"
    rows = shuffled_rows(corpus, split)[:paintings]

    generator, scores = torch.Generator().manual_seed(0), {}
    for row, file, image in progress(rows[["file", "image"]].itertuples(), "Scoring maps", len(rows)):
        try:
            scores[row] = score_painting(explainer.ask(explainer.read(image)), methods, steps, generator)
        except ImageReadError as error:
            corpus.skipped.append(Skipped(file, str(error)))
    announce(corpus.skipped)
    if not scores:
        raise UserError("None of the chosen images could be read.")

    groups = related_groups(*(rows.loc[list(scores), column] for column in corpus.group_columns))
    results = {
        "format_version": FORMAT_VERSION,
        "model": Path(model).resolve().name,
        "data": source_name(source),
        "split": split,
        "num_examples": len(scores),
        "steps": steps,
        "interval_unit": "artist" if len(corpus.group_columns) > 1 else "image",
        "methods": _summarise(dict(zip([*methods, "random"], np.stack(list(scores.values()), 1), strict=True)), groups),
        "skipped": [asdict(item) for item in corpus.skipped],
    }
    with staged(Path(output)) as scratch:
        write_json(scratch / "faithfulness.json", results)
    return results


def shuffled_rows(corpus: Corpus, split: str) -> pd.DataFrame:
    if split not in (*corpus.split_names(), "all"):
        raise UserError(f"There is no split {split!r}. Choose from: {', '.join(corpus.split_names())}, all.")
    rows = corpus.rows if split == "all" else corpus.rows[corpus.rows["split"] == split]
    return rows.dropna(subset="image").sample(frac=1, random_state=0)


def mean_with_interval(values: np.ndarray, groups: np.ndarray) -> dict[str, Any]:
    """The 95% bootstrap interval draws whole groups, and is `None` with fewer than three."""
    members = np.unique(groups, return_inverse=True)[1]
    totals, counts = np.bincount(members, values), np.bincount(members)
    if len(counts) < 3:
        return {"mean": float(values.mean()), "interval": None}

    def mean(totals: np.ndarray, counts: np.ndarray, axis: int) -> np.ndarray:
        return totals.sum(axis) / counts.sum(axis)

    interval = bootstrap((totals, counts), mean, paired=True, method="percentile", rng=0).confidence_interval
    return {"mean": float(values.mean()), "interval": list(map(float, interval))}


def _summarise(areas: dict[str, np.ndarray], groups: np.ndarray) -> dict[str, Any]:
    """A map's score is its insertion less its deletion. Rivals are compared with it painting by painting."""
    scores = {name: values[:, 1] - values[:, 0] for name, values in areas.items()}
    return {
        name: {
            "deletion": float(values[:, 0].mean()),
            "insertion": float(values[:, 1].mean()),
            "score": float(scores[name].mean()),
            **{
                f"over_{rival}": None if rival == name else mean_with_interval(scores[name] - scores[rival], groups)
                for rival in RIVALS
            },
        }
        for name, values in areas.items()
    }
