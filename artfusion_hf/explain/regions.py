"""The passages that SHAP and LIME show and hide."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .question import Question, blur

SAMPLES = 160
_REGIONS_A_SIDE = 6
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


def explain_regions(
    question: Question, method: Callable[[Callable[[Tensor], Tensor]], Any], draw: Callable[..., Tensor]
) -> Tensor:
    """Fits one of Captum's surrogate `method`s, to subsets of the regions that `draw(count, generator)` picks."""
    regions = superpixels(question.pixel_values)
    areas = regions.flatten().bincount() / regions.numel()
    samples = question.samples or SAMPLES
    on_device = regions.to(question.tracer.model.device)

    def log_odds(shown: Tensor) -> Tensor:
        return question.target.log_odds(question.logits_showing(shown.bool().to(on_device.device)[:, on_device]))

    def subsets(*_: Any, **__: Any) -> Iterator[Tensor]:
        """Seeded, which Captum's own are not. Pairing each subset with its opposite cancels much of the noise."""
        generator = torch.Generator().manual_seed(0)
        shown = torch.ones(len(areas), dtype=torch.bool)
        while True:
            yield from (shown[None].long(), (~shown)[None].long())
            shown = draw(len(areas), generator)

    surrogate = method(question.counted(log_odds, samples))
    surrogate.perturb_func = subsets
    batch_size = question.runtime().batch_size
    values = surrogate.attribute(torch.ones(1, len(areas)), n_samples=samples, perturbations_per_eval=batch_size)
    return (values[0] / areas)[regions]
