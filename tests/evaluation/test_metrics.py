import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn import metrics as sk

from artfusion_hf.evaluation.metrics import PaintingMetrics
from artfusion_hf.evaluation.scores import Scorer


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.integers(0, 999), st.integers(4, 8), st.integers(8, 60))
def test_the_measures_are_scikit_learns(seed, classes, rows):
    random = np.random.default_rng(seed)
    labels = np.concatenate([[0, 1], random.integers(classes, size=rows - 2)])
    probabilities = softmax(random.normal(size=(rows, classes)) + np.eye(classes)[labels], axis=1)
    probabilities[-1] = probabilities[0]  # Ties in the ranking.
    weights, predicted = random.integers(1, 4, size=rows).astype(float), probabilities.argmax(axis=1)
    given = {"sample_weight": weights}
    precision, recall, f1, _ = sk.precision_recall_fscore_support(labels, predicted, average="macro", **given)
    overall, _ = Scorer(probabilities, labels)(weights)
    del overall["ece"]
    assert overall == pytest.approx(
        {
            "accuracy": sk.accuracy_score(labels, predicted, **given),
            "top3_accuracy": sk.top_k_accuracy_score(labels, probabilities, k=3, labels=range(classes), **given),
            "balanced_accuracy": sk.balanced_accuracy_score(labels, predicted, **given),
            "macro_precision": precision,
            "macro_recall": recall,
            "macro_f1": f1,
            "roc_auc": np.mean([sk.roc_auc_score(labels == c, probabilities[:, c], **given) for c in set(labels)]),
            "cohen_kappa": sk.cohen_kappa_score(labels, predicted, **given),
        }
    )


@given(st.integers(0, 999))
def test_multi_label_measures_are_scikit_learns(seed):
    random = np.random.default_rng(seed)
    truth = np.vstack([np.eye(4, dtype=bool), np.eye(4, dtype=bool)[random.integers(4, size=(30, 2))].any(axis=1)])
    probabilities = 0.3 * truth + 0.7 * random.random(truth.shape)
    overall, _ = Scorer(probabilities, truth)(np.ones(len(truth)))
    assert overall["macro_f1"] == pytest.approx(sk.f1_score(truth, probabilities > 0.5, average="macro"))
    assert overall["roc_auc"] == pytest.approx(sk.roc_auc_score(truth, probabilities))
    assert overall["accuracy"] == pytest.approx(truth[range(len(truth)), probabilities.argmax(axis=1)].mean())


def compute(confidences, labels, **options):
    probabilities = [[confidence, 1 - confidence] for confidence in confidences]
    return PaintingMetrics().compute(predictions=probabilities, references=labels, names=["a", "b"], **options)


def test_calibration_error_on_a_worked_case():
    # Four answers at 90% with three right, and two at 70% with both right: (4 * 0.15 + 2 * 0.3) / 6.
    assert compute([0.9] * 4 + [0.7] * 2, [0, 0, 0, 1, 0, 0])["ece"] == pytest.approx(0.2)


def test_intervals_match_the_binomial_and_widen_when_artists_agree():
    labels = [0] * 320 + [1] * 80
    assert compute([0.9] * 400, labels)["intervals"]["accuracy"] == pytest.approx([0.761, 0.839], abs=0.006)
    low, high = compute([0.9] * 400, labels, groups=np.arange(400) // 20)["intervals"]["accuracy"]
    assert high - low > 0.25


def test_a_class_with_one_artist_gets_no_interval():
    scores = compute([0.9, 0.2] * 6, [0] * 6 + [1] * 6, groups=np.array([0, 1, 2, 3, 4, 5] + [6] * 6))["per_class"]
    assert scores["a"]["intervals"]["recall"][0] < 0.5 < scores["a"]["intervals"]["recall"][1]
    assert scores["b"]["intervals"]["recall"] is None


def test_what_is_undefined_is_none():
    metrics = compute([0.9], [0])
    assert (metrics["accuracy"], metrics["roc_auc"], metrics["intervals"]["accuracy"]) == (1, None, None)
    assert metrics["per_class"]["b"]["f1"] is None
