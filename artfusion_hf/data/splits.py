"""Divides a corpus so that related images stay on one side."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np
import pandas as pd

from .duplicates import connect

SHARES = {"train": 0.7, "validation": 0.15, "test": 0.15}


def related_groups(*columns: pd.Series) -> np.ndarray:
    """Numbers the rows so that any two with a value in common share a number. Missing values link nothing."""
    links = []
    for column in columns:
        codes, _ = pd.factorize(column)
        rows = np.flatnonzero(codes >= 0)
        first_rows = rows[np.unique(codes[rows], return_index=True)[1]]
        links.append(np.stack([rows, first_rows[codes[rows]]]))
    return connect(len(columns[0]), np.concatenate(links, axis=1))


def assign_splits(labels: pd.Series, groups: np.ndarray, shares: Mapping[str, float], seed: int) -> list[str]:
    """Deals whole groups, largest first, to the split that most lacks their classes.

    The first group of every class goes to `train`, so a class with one artist is learnt but not scored.
    """
    members: dict[int, Counter[int]] = defaultdict(Counter)
    for group, label in zip(groups, pd.factorize(labels)[0], strict=True):
        members[group][label] += 1
    shuffled = np.random.default_rng(seed).permutation(list(members))
    held: dict[str, Counter[int]] = {split: Counter() for split in shares}
    homes = {}

    def crowding(split: str, counts: Counter[int]) -> tuple[float, float]:
        """The growth of the split's chi-squared distance from its share. Ties go to the emptier split."""
        growth = sum(count * (2 * held[split][label] + count) for label, count in counts.items())
        return growth / shares[split], sizes[split] / shares[split]

    sizes: Counter[str] = Counter()
    for group in sorted(shuffled, key=lambda group: -members[group].total()):
        counts = members[group]
        is_new = any(not held["train"][label] for label in counts)
        homes[group] = "train" if is_new else min(shares, key=lambda split: crowding(split, counts))
        held[homes[group]].update(counts)
        sizes[homes[group]] += counts.total()

    for split in (split for split in shares if not sizes[split]):  # Classes too small to fill every split.
        for group in reversed(homes):
            if homes[group] == "train" and all(held["train"][label] > n for label, n in members[group].items()):
                homes[group] = split
                held["train"].subtract(members[group])
                break
    return [homes[group] for group in groups]
