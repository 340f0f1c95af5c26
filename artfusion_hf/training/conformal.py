"""Thresholds for `plausible`, from rows that the model was not fitted to."""

import math

import numpy as np

from ..models.heads import Head

COVERAGE = 0.9
# A rare class's probability is low even when it is right. Dividing by a root of its frequency evens that out.
_RARITY_POWER = 0.5


def fit_thresholds(
    heads: list[Head], scores: dict[str, np.ndarray], truth: np.ndarray, counts: np.ndarray, groups: int
) -> list[float]:
    """The highest cut that covers enough of the rows, both overall and in the mean over classes.

    `truth` and `counts` cover the classes of all heads. Works by one artist are covered or missed together, so the
    usual allowance for a finite sample counts `groups`, and not rows.
    """
    thresholds = np.zeros(truth.shape[1])
    for head in heads:
        rows, labels = truth[:, head.span].nonzero()
        independent = min(groups, len(rows))
        if head.is_multi_label or math.ceil((independent + 1) * COVERAGE) > independent:
            continue  # Too few rows to rule any class out.
        commonness = (counts[head.span] / counts[head.span].mean()) ** _RARITY_POWER
        conformity = scores[head.name][rows, labels] / commonness[labels]
        by_row = np.quantile(conformity, max(0, 1 - COVERAGE * (1 + 1 / independent)), method="lower")
        by_class = np.quantile(conformity, 1 - COVERAGE, weights=1 / np.bincount(labels)[labels], method="inverted_cdf")
        thresholds[head.span] = 0.999 * min(by_row, by_class) * commonness  # Rounding must not drop the last row.
    return [float(f"{value:.5g}") for value in thresholds]
