"""Where the untrained part of a model starts from."""

import numpy as np
import torch

from ..auto import ArtFusionNetForImageClassification
from ..models.projection import FeatureProjection
from .examples import Examples

_CLASSIFIER_NORM = 4.0
_PROJECTION_SCALE = 0.2


@torch.no_grad()
def start_from_frequencies(model: ArtFusionNetForImageClassification, train: Examples, strength: float) -> None:
    """Logit adjustment: the bias accounts for how common each class is, which leaves the weights to tell them apart."""
    for head in train.heads:
        truth = train.truth[:, head.span]
        shares = train.counts[head.span] / (truth.any(axis=1).sum().clip(1) + 1)
        odds = shares / (1 - shares) if head.is_multi_label else shares / shares.mean()
        model.classifier.bias[head.span] = torch.tensor(strength * np.log(odds), dtype=torch.float32)


@torch.no_grad()
def start_as_linear_model(model: ArtFusionNetForImageClassification, seed: int) -> None:
    """Gives each class a direction of its own, and shrinks the projections, which then learn as a linear model does.

    From the usual start, the classes come to share a few directions. That helps when each has many images, but costs
    several points of accuracy when each has few.
    """
    weight = torch.empty(model.classifier.weight.shape)
    torch.nn.init.orthogonal_(weight, generator=torch.Generator().manual_seed(seed))
    model.classifier.weight.copy_(_CLASSIFIER_NORM * torch.nn.functional.normalize(weight))
    for module in model.modules():
        if isinstance(module, FeatureProjection):
            module.linear.weight *= _PROJECTION_SCALE
            module.linear.bias.zero_()
