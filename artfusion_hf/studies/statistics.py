"""Two sources of doubt: another seed, which t-tests and ANOVA judge, and other artists, which the bootstrap does."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import stats

from ..evaluation.metrics import MIN_GROUPS
from .outcomes import Outcome, measures

FORMAT_VERSION = 1
TESTED = ("accuracy", "macro_f1")
RESAMPLES = 2000
_ROUNDING = 1e-12  # Scores that differ by less are the same score.


def study_statistics(outcomes: Mapping[str, Sequence[Outcome]]) -> dict[str, Any]:
    """Compares each variant with the first. The p-values of one measure and one test are corrected together."""
    reference, *others = outcomes
    scores = {name: [measures(run.probabilities, run.truth) for run in runs] for name, runs in outcomes.items()}
    samples, is_resampled = bootstrap(outcomes), {name: _groups(runs) >= MIN_GROUPS for name, runs in outcomes.items()}
    variants: dict[str, Any] = {name: {} for name in outcomes}
    comparisons: dict[str, Any] = {name: {} for name in others}
    anovas = {}
    for measure in TESTED:
        values = {name: np.array([run[measure] for run in runs]) for name, runs in scores.items()}
        for name in outcomes:
            interval = _percentiles(samples[name][measure]) if is_resampled[name] else None
            variants[name][measure] = summary(values[name]) | {"bootstrap_interval": interval}
        for name in others:
            result = paired_test(values[name], values[reference]) | {"bootstrap_interval": None, "bootstrap_p": None}
            if is_resampled[name] and is_resampled[reference]:
                result |= _bootstrap_test(samples[name][measure] - samples[reference][measure])
            comparisons[name][measure] = result
        for test in ("p", "bootstrap_p"):
            for name, corrected in zip(
                others, holm([comparisons[name][measure][test] for name in others]), strict=True
            ):
                comparisons[name][measure][f"{test}_holm"] = corrected
        anovas[measure] = anova(values)
    return {"reference": reference, "variants": variants, "comparisons": comparisons, "anova": anovas}


def summary(values: np.ndarray) -> dict[str, Any]:
    """The mean over seeds, with Student's 95% interval."""
    mean, count = float(values.mean()), len(values)
    if count < 2:
        return {"mean": mean, "sd": None, "interval": None}
    deviation = float(values.std(ddof=1))
    reach = float(stats.t.ppf(0.975, count - 1)) * deviation / count**0.5
    return {"mean": mean, "sd": deviation, "interval": [mean - reach, mean + reach]}


def paired_test(values: np.ndarray, reference: np.ndarray) -> dict[str, Any]:
    """Pairs runs by seed. Differences that do not vary give no test. `cohens_d` is in deviations of the difference."""
    differences = summary(values - reference)
    result = {"difference": differences["mean"], "interval": differences["interval"], "df": len(values) - 1}
    if not _varies(values - reference):
        return result | {"t": None, "p": None, "cohens_d": None}
    test = stats.ttest_rel(values, reference)
    return result | {
        "t": float(test.statistic),
        "p": float(test.pvalue),
        "cohens_d": differences["mean"] / differences["sd"],
    }


def anova(values: Mapping[str, np.ndarray]) -> dict[str, Any] | None:
    """One-way, over the variants whose score varies with the seed. `eta_squared` is the share that variants explain."""
    varying = {name: scores for name, scores in values.items() if _varies(scores)}
    if len(varying) < 2:
        return None
    test = stats.f_oneway(*varying.values())
    between, within = len(varying) - 1, sum(map(len, varying.values())) - len(varying)
    explained = float(test.statistic) * between
    result = {"f": float(test.statistic), "df": [between, within], "p": float(test.pvalue)}
    return result | {"eta_squared": explained / (explained + within), "variants": list(varying)}


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's step-down correction. A test that could not be made does not count."""
    ranked = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    corrected: list[float | None] = [None] * len(p_values)
    floor = 0.0
    for rank, (p, index) in enumerate(ranked):
        corrected[index] = floor = min(1.0, max(floor, p * (len(ranked) - rank)))
    return corrected


def bootstrap(outcomes: Mapping[str, Sequence[Outcome]]) -> dict[str, dict[str, np.ndarray]]:
    """Each variant's mean over seeds in each sample. An artist has the same weight for all, which pairs them.

    It is the Bayesian bootstrap of the evaluation reports, in which a class with few artists never drops out.
    """
    artists = np.unique(np.concatenate([runs[0].groups for runs in outcomes.values()]))
    weights = np.random.default_rng(0).standard_exponential((RESAMPLES, len(artists)), np.float32)
    samples = {}
    for name, runs in outcomes.items():
        scores = [weighted_scores(run, weights, np.searchsorted(artists, run.groups)) for run in runs]
        samples[name] = {measure: np.mean([score[measure] for score in scores], axis=0) for measure in TESTED}
    return samples


def weighted_scores(run: Outcome, weights: np.ndarray, artists: np.ndarray) -> dict[str, np.ndarray]:
    """Scores all samples at once. `weights` is (samples, artists), and `artists` gives each row's column in it."""
    guesses = run.probabilities.argmax(axis=1)

    def totals(classes: np.ndarray, counted: np.ndarray | int = 1) -> np.ndarray:
        counts = np.zeros((weights.shape[1], run.probabilities.shape[1]))
        np.add.at(counts, (artists, classes), counted)
        return weights @ counts

    true, guessed, right = totals(run.truth), totals(guesses), totals(run.truth, guesses == run.truth)
    occurs = np.union1d(run.truth, guesses)
    f1 = 2 * right[:, occurs] / (true + guessed)[:, occurs]
    return {"accuracy": right.sum(axis=1) / true.sum(axis=1), "macro_f1": f1.mean(axis=1)}


def _bootstrap_test(differences: np.ndarray) -> dict[str, Any]:
    rarer_side = min((differences <= _ROUNDING).sum(), (differences >= -_ROUNDING).sum())
    p = min(1.0, 2 * (int(rarer_side) + 1) / (len(differences) + 1))
    return {"bootstrap_interval": _percentiles(differences), "bootstrap_p": p}


def _percentiles(samples: np.ndarray) -> list[float]:
    return np.percentile(samples, [2.5, 97.5]).tolist()


def _groups(runs: Sequence[Outcome]) -> int:
    return len(np.unique(runs[0].groups))


def _varies(values: np.ndarray) -> bool:
    return bool(np.ptp(values) > _ROUNDING)
