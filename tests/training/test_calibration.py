import numpy as np
import pytest
import torch

from artfusion_hf.models.heads import trained_heads
from artfusion_hf.training.calibration import calibrate, fit_temperature
from artfusion_hf.training.label_names import fit_label_prior

from ..helpers import tiny_model


def test_label_names_are_trusted_only_if_they_predict():
    model, labels = tiny_model(use_label_prior=True), torch.arange(300) % 3
    names, truth = torch.nn.functional.normalize(torch.randn(3, 16)), torch.eye(3, dtype=torch.bool)[labels]

    def trust(pooled):
        return fit_label_prior(model.label_prior, trained_heads(model.config)[0], names, pooled, truth, 0.5)

    assert trust(names[labels] + 0.1 * torch.randn(300, 16)) > 0.1
    assert model.label_prior(names).argmax(dim=1).tolist() == [0, 1, 2]
    assert trust(torch.randn(300, 16)) < 0.01


def test_calibration_recovers_a_known_temperature_and_is_folded_into_one_head():
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (3000, 3))
    labels = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    assert fit_temperature(2 * logits, labels)[0] == pytest.approx(2, rel=0.06)

    model = tiny_model(extra_labels=[["genre", ["a", "b"]]])
    counts, embedding = np.array([1000, 100, 10]), torch.randn(32)
    expected = model.classifier(embedding).detach().numpy()
    chosen = calibrate(model, trained_heads(model.config)[0], 2 * logits + np.log(counts), np.eye(3)[labels], counts)
    assert chosen["frequency_correction"] == 1
    expected[:3] = (expected[:3] - np.log(counts / counts.mean())) / chosen["temperature"]
    assert model.classifier(embedding).tolist() == pytest.approx(expected, abs=1e-5)
