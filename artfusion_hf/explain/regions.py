"""The passages that SHAP and LIME show and hide."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .question import Question, blur

SAMPLES = 96
_REGIONS_A_SIDE = 5
_FEATHER = 1 / 50
_COMPACTNESS = 5.0


def superpixels(pixel_values: Tensor) -> Tensor:
    """Numbers each pixel with its region, by k-means on colour and position from a regular grid, as SLIC does."""
    side = pixel_values.shape[-1]
    position = torch.stack(torch.meshgrid(*[torch.linspace(0, _COMPACTNESS, side)] * 2, indexing="ij"))
    points = torch.cat([blur(pixel_values[0], side / 75), position])
    centres = functional.adaptive_avg_pool2d(points, _REGIONS_A_SIDE).flatten(1).T
    sparse = points[:, ::4, ::4].flatten(1).T
    for _ in range(5):
        nearest = torch.cdist(sparse, centres).argmin(dim=1)
        centres = torch.stack([sparse[nearest == region].mean(dim=0) for region in nearest.unique()])
    return torch.cdist(points.flatten(1).T, centres).argmin(dim=1).unique(return_inverse=True)[1].view(side, side)


def explain_regions(question: Question, method: Callable[..., Any], weigh: Callable[[int, int], float]) -> Tensor:
    """Fits one of Captum's surrogate `method`s. `weigh(shown, count)` says how much a subset of the regions counts."""
    regions = superpixels(question.pixel_values)
    layers = functional.one_hot(regions).movedim(-1, 0).float()
    areas, samples = layers.mean(dim=(1, 2)), question.samples or SAMPLES
    # A model takes hard edges between veiled and plain regions for part of the style.
    layers = blur(layers, _FEATHER * question.side).to(question.tracer.model.device)

    def log_odds(shown: Tensor) -> Tensor:
        if (key := shown.numpy().tobytes()) not in question.passes:
            question.passes[key] = question.logits_showing(torch.tensordot(shown.to(layers), layers, dims=1))
        return question.target.log_odds(question.passes[key])

    def subsets(*_: Any, **__: Any) -> Iterator[Tensor]:
        """Seeded, and of every size alike. Pairing each subset with its opposite cancels much of the noise."""
        generator = torch.Generator().manual_seed(0)
        shown = torch.ones(len(areas), dtype=torch.bool)
        while True:
            yield from (shown[None].long(), (~shown)[None].long())
            order = torch.randperm(len(areas), generator=generator)
            shown = order <= torch.randint(max(1, len(areas) - 1), (), generator=generator)

    surrogate = method(question.counted(log_odds, samples))
    surrogate.perturb_func = subsets
    surrogate.similarity_func = lambda whole, shown, *_, **__: weigh(int(shown.sum()), len(areas))
    batch_size = question.runtime().batch_size
    values = surrogate.attribute(torch.ones(1, len(areas)), n_samples=samples, perturbations_per_eval=batch_size)
    return (values[0] / areas)[regions]
