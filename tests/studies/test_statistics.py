import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import accuracy_score, f1_score

from artfusion_hf.studies.outcomes import Outcome
from artfusion_hf.studies.statistics import anova, holm, paired_test, study_statistics, summary, weighted_scores


def outcome(guesses, truth, groups, classes=3):
    return Outcome(np.eye(classes)[np.asarray(guesses)], np.asarray(truth), np.asarray(groups), {})


def test_students_sleep_data():
    """Student (1908), as R's `t.test` reports it."""
    first = np.array([0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0])
    second = np.array([1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4])
    test = paired_test(first, second)
    assert (test["difference"], test["df"]) == (pytest.approx(-1.58), 9)
    assert (test["t"], test["p"]) == pytest.approx((-4.0621, 0.002833), rel=1e-4)
    assert test["interval"] == pytest.approx([-2.4598858, -0.7001142])
    assert test["cohens_d"] == pytest.approx(-1.58 / 1.229995)


def test_plant_growth():
    """Dobson's three groups of plants, whose sums of squares are 3.7663 between and 10.4921 within."""
    groups = {
        "control": [4.17, 5.58, 5.18, 6.11, 4.50, 4.61, 5.17, 4.53, 5.33, 5.14],
        "first": [4.81, 4.17, 4.41, 3.59, 5.87, 3.83, 6.03, 4.89, 4.32, 4.69],
        "second": [6.31, 5.12, 5.54, 5.50, 5.37, 5.29, 4.92, 6.15, 5.80, 5.26],
        "unseeded": [9.0] * 10,
    }
    test = anova({name: np.array(values) for name, values in groups.items()})
    assert test["df"] == [2, 27] and "unseeded" not in test["variants"]
    assert (test["f"], test["p"]) == pytest.approx((4.8461, 0.01591), rel=1e-3)
    assert test["eta_squared"] == pytest.approx(3.7663 / (3.7663 + 10.4921), rel=1e-4)


def test_holm_steps_down():
    assert holm([0.01, 0.04, None, 0.03, 0.005]) == pytest.approx([0.03, 0.06, None, 0.06, 0.02])


@given(st.lists(st.floats(0, 1), min_size=1, max_size=9))
def test_holm_lies_between_no_correction_and_bonferronis(p_values):
    corrected = np.array(holm(p_values))
    assert (corrected >= p_values).all() and (corrected <= np.minimum(1, len(p_values) * np.array(p_values))).all()
    assert (np.diff(corrected[np.argsort(p_values, kind="stable")]) >= 0).all()


@given(st.integers(0, 10**6), st.integers(2, 12))
def test_the_interval_over_seeds_is_scipys(seed, count):
    values = np.random.default_rng(seed).random(count)
    assert summary(values)["interval"] == pytest.approx(list(stats.ttest_1samp(values, 0).confidence_interval()))


def test_nothing_is_claimed_without_variation():
    assert summary(np.array([0.5])) == {"mean": 0.5, "sd": None, "interval": None}
    assert paired_test(np.array([0.3, 0.8]), np.array([0.2, 0.7]))["p"] is None
    assert anova({"a": np.array([0.5]), "b": np.array([0.7])}) is None


@given(st.integers(0, 10**6))
def test_a_bootstrap_sample_is_scored_as_scikit_learn_scores_it(seed):
    random = np.random.default_rng(seed)
    truth, guesses, artists = random.integers(4, size=20), random.integers(5, size=20), random.integers(6, size=20)
    weights = random.exponential(size=(1, 6))
    scores = weighted_scores(outcome(guesses, truth, artists, classes=7), weights, artists)
    by_row = {"sample_weight": weights[0, artists]}
    assert scores["accuracy"][0] == pytest.approx(accuracy_score(truth, guesses, **by_row))
    assert scores["macro_f1"][0] == pytest.approx(f1_score(truth, guesses, average="macro", **by_row))


def test_the_bootstrap_pairs_variants_and_agrees_with_scipys():
    random = np.random.default_rng(0)
    truth, artists = np.zeros(1000, int), np.arange(1000) // 5
    wrong = (random.random(1000) < random.random(200)[artists]).astype(int)
    worse = wrong | (random.random(1000) < 0.05)
    runs = {name: [outcome(guesses, truth, artists)] for name, guesses in {"a": wrong, "b": worse, "c": wrong}.items()}
    found = study_statistics(runs)
    by_artist = (wrong - worse).reshape(200, 5).mean(axis=1)
    expected = stats.bootstrap([by_artist], np.mean, method="percentile", rng=0).confidence_interval
    differing, same = (found["comparisons"][name]["accuracy"] for name in "bc")
    assert differing["bootstrap_interval"] == pytest.approx(list(expected), abs=0.002)
    assert differing["bootstrap_p_holm"] == 2 * differing["bootstrap_p"] < 0.01
    assert same["bootstrap_p"] == 1
    # Unpaired, the two could not be told apart.
    assert found["variants"]["b"]["accuracy"]["bootstrap_interval"][1] > found["variants"]["a"]["accuracy"]["mean"]


def test_works_by_one_artist_are_not_independent_evidence():
    truth, guesses = np.zeros(400, int), np.arange(400) // 200

    def interval(artists):
        return study_statistics({"a": [outcome(guesses, truth, artists)]})["variants"]["a"]["accuracy"][
            "bootstrap_interval"
        ]

    assert np.ptp(interval(np.arange(400) // 50)) > 4 * np.ptp(interval(np.arange(400)))
    assert interval(np.arange(400) // 200) is None
