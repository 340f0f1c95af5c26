"""Corrections to the logits, chosen on validation and then folded into the classifier's weights."""

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from ..auto import ArtFusionNetForImageClassification
from ..models.heads import Head

_CORRECTIONS = (0.5, 0.25, 0.75, 0.0, 1.0)  # The earlier wins a tie.
_TIE_WIDTH = 0.25
_PRIOR_ROWS = 10  # A handful of validation rows, all of them right, must not make the model certain.


def fit_temperature(logits: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """Returns the temperature, and the loss with it."""

    def loss(log_temperature: float) -> float:
        likelihoods = log_softmax(logits / np.exp(log_temperature), axis=1)[np.arange(len(labels)), labels]
        return -likelihoods.mean() + _PRIOR_ROWS * log_temperature**2 / (2 * len(labels))

    best = minimize_scalar(loss, bounds=(-2, 2), method="bounded")
    return float(np.exp(best.x)), float(best.fun)


def calibrate(
    model: ArtFusionNetForImageClassification, head: Head, logits: np.ndarray, truth: np.ndarray, counts: np.ndarray
) -> dict[str, float]:
    """Takes away part of the advantage of the classes that training saw most, then sets the temperature.

    The arrays cover the classes of all heads. A multi-label head, or one with no validation rows, is left alone.
    """
    known = truth[:, head.span].any(axis=1)
    if head.is_multi_label or not known.any():
        return {}
    logits, labels, counts = logits[known, head.span], truth[known, head.span].argmax(axis=1), counts[head.span]
    advantage = np.log(counts / counts.mean())

    def merit(correction: float) -> float:
        """Accuracy plus macro-F1, with near ties shared out so that a few rows do not decide."""
        predicted = softmax((logits - correction * advantage) / _TIE_WIDTH, axis=1)
        right = np.bincount(labels, predicted[np.arange(len(labels)), labels], len(counts))
        true = np.bincount(labels, minlength=len(counts))
        return right.sum() / len(labels) + (2 * right[true > 0] / (true + predicted.sum(axis=0))[true > 0]).mean()

    correction = max(_CORRECTIONS, key=merit)
    temperature, _ = fit_temperature(logits - correction * advantage, labels)
    with torch.no_grad():
        model.classifier.bias[head.span].sub_(model.classifier.bias.new_tensor(correction * advantage))
        for layer in filter(None, (model.classifier, model.label_prior)):
            for tensor in layer.state_dict().values():
                tensor[head.span] /= temperature
    return {"frequency_correction": correction, "temperature": temperature}
