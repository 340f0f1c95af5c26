"""The measures and their bootstrap intervals, as an `evaluate` module that needs no download."""

import warnings
from collections.abc import Sequence
from typing import Any

import datasets
import evaluate
import numpy as np
from numpy.typing import ArrayLike

from .scores import Scorer

RESAMPLES = 1000
MIN_GROUPS = 3  # With fewer, an interval would look exact when nothing is known.


class PaintingMetrics(evaluate.Metric):
    """`compute(predictions=probabilities, references=class_ids, names=class_names, groups=artist_ids)`.

    Works by one artist are right or wrong together, so the bootstrap reweights whole `groups`. It is the Bayesian
    bootstrap, in which a class with few artists never drops out of a sample.
    """

    def __init__(self, multi_label: bool = False) -> None:
        super().__init__("multi_label" if multi_label else None, keep_in_memory=True)

    def _info(self) -> evaluate.MetricInfo:
        features = {"predictions": datasets.List(datasets.Value("float32")), "references": datasets.Value("int64")}
        if self.config_name == "multi_label":
            features["references"] = datasets.List(datasets.Value("bool"))
        return evaluate.MetricInfo(
            description="Classification metrics with 95% bootstrap intervals.",
            citation="",
            features=datasets.Features(features),
        )

    def _compute(
        self, predictions: ArrayLike, references: list[int], names: Sequence[str], groups: np.ndarray | None = None
    ) -> dict[str, Any]:
        scorer = Scorer(np.asarray(predictions, float), np.asarray(references))
        overall, per_class = scorer(np.ones(len(references)))
        _, groups = np.unique(np.arange(len(references)) if groups is None else groups, return_inverse=True)
        random, count = np.random.default_rng(0), groups.max() + 1
        samples = [scorer(random.exponential(size=count)[groups]) for _ in range(RESAMPLES)]

        def interval(values: list[Any]) -> np.ndarray:
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # Some are never defined.
                bounds = np.nanpercentile(values, [2.5, 97.5], axis=0).T
            return bounds if count >= MIN_GROUPS else np.full_like(bounds, np.nan)

        class_bounds = {name: interval([sample[1][name] for sample in samples]) for name in per_class}
        rows, classes = scorer.true
        groups_in_class = np.bincount(np.unique([classes, groups[rows]], axis=1)[0], minlength=len(names))
        for bounds in class_bounds.values():
            bounds[groups_in_class < MIN_GROUPS] = np.nan
        return {
            **{name: _plain(value) for name, value in overall.items()},
            "num_examples": len(references),
            "intervals": {name: _plain(interval([sample[0][name] for sample in samples])) for name in overall},
            "per_class": {
                label: {name: _plain(values[index]) for name, values in per_class.items()}
                | {"support": int((classes == index).sum())}
                | {"intervals": {name: _plain(bounds[index]) for name, bounds in class_bounds.items()}}
                for index, label in enumerate(names)
            },
            "confusion_matrix": scorer.confusion().tolist(),
        }


def _plain(value: float | np.ndarray) -> Any:
    """JSON has no NaN."""
    return None if np.isnan(value).any() else np.asarray(value).tolist()
