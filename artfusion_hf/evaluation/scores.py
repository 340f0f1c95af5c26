"""The measures themselves. They take a weight for each row, which makes a bootstrap sample cheap to score."""

import numpy as np

CALIBRATION_BINS = 15


class Scorer:
    """Does the sorting once. The definitions are scikit-learn's, and the tests hold them to it.

    `truth` is a class number a row or, for a multi-label target, a table of booleans. Then a guess is right if it is
    any of the true classes, and precision and recall count the classes that score above one half.
    """

    def __init__(self, probabilities: np.ndarray, truth: np.ndarray) -> None:
        self.size = probabilities.shape[1]
        self.is_multi_label = truth.ndim == 2
        self.labels = labels = np.where(truth, probabilities, -1).argmax(axis=1) if self.is_multi_label else truth
        ranking = np.argsort(-probabilities, axis=1, kind="stable")
        self.predicted = ranking[:, 0]
        self.in_top3 = (ranking[:, :3] == labels[:, None]).any(axis=1)
        confidence = probabilities.max(axis=1)
        self.overconfidence = confidence - (self.predicted == labels)
        self.bins = np.ceil(confidence * CALIBRATION_BINS).astype(int).clip(1, CALIBRATION_BINS) - 1
        if self.is_multi_label:
            claimed = probabilities > 0.5
        else:
            truth, claimed = (values[:, None] == np.arange(self.size) for values in (labels, self.predicted))
        self.true, self.claimed, self.right = truth.nonzero(), claimed.nonzero(), (truth & claimed).nonzero()
        self.ranks = {label: _rank(probabilities[:, label], truth[:, label]) for label in np.unique(self.true[1])}

    def confusion(self) -> np.ndarray:
        """Rows are true classes and columns predicted ones."""
        return np.bincount(self.labels * self.size + self.predicted, minlength=self.size**2).reshape(self.size, -1)

    def __call__(self, weights: np.ndarray) -> tuple[dict[str, float], dict[str, np.ndarray]]:
        """Returns the overall and the per-class measures. One that is undefined is NaN."""
        total, is_right = weights.sum(), self.labels == self.predicted
        true, predicted, right = (
            np.bincount(classes, weights[rows], self.size) for rows, classes in (self.true, self.claimed, self.right)
        )
        occurs = true + predicted > 0
        with np.errstate(invalid="ignore"):
            per_class = {
                "precision": np.where(occurs, np.nan_to_num(right / predicted), np.nan),
                "recall": right / true,
                "f1": 2 * right / (true + predicted),
                "roc_auc": self._roc_auc(weights, true),
            }
            accuracy, chance = weights @ is_right / total, true @ predicted / total**2
            has_auc = ~np.isnan(per_class["roc_auc"])
            overall = {
                "accuracy": accuracy,
                "top3_accuracy": weights @ self.in_top3 / total,
                "balanced_accuracy": per_class["recall"][true > 0].mean(),
                "macro_precision": per_class["precision"][occurs].mean(),
                "macro_recall": np.nan_to_num(per_class["recall"][occurs]).mean(),
                "macro_f1": per_class["f1"][occurs].mean(),
                "roc_auc": per_class["roc_auc"][has_auc].sum() / has_auc.sum(),
                "cohen_kappa": (accuracy - chance) / (1 - chance),
                "ece": np.abs(np.bincount(self.bins, weights * self.overconfidence)).sum() / total,
            }
        if self.is_multi_label:
            overall |= {"balanced_accuracy": np.nan, "cohen_kappa": np.nan}
        return {name: float(value) for name, value in overall.items()}, per_class

    def _roc_auc(self, weights: np.ndarray, true: np.ndarray) -> np.ndarray:
        """The chance that a class's own row outscores another row, with ties counting half."""
        areas = np.full(self.size, np.nan)
        for label, (positives, negatives, below, not_above) in self.ranks.items():
            beaten = np.concatenate([[0], weights[negatives].cumsum()])
            areas[label] = weights[positives] @ (beaten[below] + beaten[not_above]) / (2 * true[label] * beaten[-1])
        return areas


def _rank(scores: np.ndarray, is_positive: np.ndarray) -> tuple[np.ndarray, ...]:
    positives, negatives = np.flatnonzero(is_positive), np.flatnonzero(~is_positive)
    negatives = negatives[np.argsort(scores[negatives])]
    below = np.searchsorted(scores[negatives], scores[positives], "left")
    return positives, negatives, below, np.searchsorted(scores[negatives], scores[positives], "right")
