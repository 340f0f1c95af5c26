"""When a model's answer can be believed: which labels are plausible, and whether the picture is an artwork at all."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from .backbones import Features
from .configuration_artfusionnet import ArtFusionNetConfig
from .heads import BRANCHES, Head


def inputs_name(present: Iterable[Any]) -> str:
    """A text-image model is surer with both inputs than with one, so each case has its own thresholds."""
    return " and ".join(branch for branch, is_present in zip(BRANCHES, present, strict=True) if is_present)


def plausible_mask(config: ArtFusionNetConfig, head: Head, scores: Tensor, inputs: str = "image") -> Tensor | None:
    """Marks the conformal set of each row, which always holds its best class. `None` if the head has no such sets."""
    thresholds = config.plausible_thresholds.get(inputs)
    if thresholds is None or head.span is None or head.is_multi_label:
        return None
    return (scores >= scores.new_tensor(thresholds[head.span])) | (scores == scores.amax(dim=-1, keepdim=True))


def verdicts(
    config: ArtFusionNetConfig, head: Head, scores: Tensor, artwork_margin: Tensor | None, inputs: str = "image"
) -> dict[str, Any]:
    """`plausible`, best first, and `is_artwork` for one row. Each is left out where the model cannot tell."""
    found: dict[str, Any] = {}
    if (mask := plausible_mask(config, head, scores, inputs)) is not None:
        order = scores.argsort(descending=True, stable=True)
        found["plausible"] = [head.classes[index] for index in order[mask[order]].tolist()]
    # To a CNN alone most snapshots look like paintings, so it may object, but cannot vouch.
    if artwork_margin is not None and (artwork_margin < 0 or (artwork_margin >= 0 and config.has_encoder)):
        found["is_artwork"] = bool(artwork_margin >= 0)
    return found


def summary(features: Features) -> Tensor:
    """One vector an image, from the backbones alone: the encoder's own, or the means of the CNN's last stage."""
    if "pooled" in features:
        return features["pooled"].float()
    if "patches" in features:
        return features["patches"].float().mean(dim=(2, 3))
    last = features[max(features)].float().mean(dim=(1, 2))
    return last[:, : last.shape[1] // 2]


class ArtworkDetector(nn.Module):
    """Its prototypes are of `art`, of its `rivals`, and of pictures `drawn` to show what is not art."""

    centre: Tensor
    prototypes: Tensor
    thresholds: Tensor

    def __init__(self, art: int, rivals: int, drawn: int, width: int) -> None:
        super().__init__()
        self.sizes = [art, rivals, drawn]
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("prototypes", torch.zeros(sum(self.sizes), width))
        self.register_buffer("thresholds", torch.zeros(1 + drawn))

    def evidence(self, summaries: Tensor) -> Tensor:
        """(batch, tests): how much nearer art is than any rival, and how far each drawn picture is."""
        likeness = functional.normalize(summaries.to(self.centre.device) - self.centre) @ self.prototypes.float().T
        art, rivals, drawn = likeness.split(self.sizes, dim=1)
        lead = art.amax(dim=1, keepdim=True) - (rivals.amax(dim=1, keepdim=True) if rivals.shape[1] else 0)
        return torch.cat([lead, 1 - drawn], dim=1)

    def forward(self, features: Features) -> Tensor:
        """The margin, which is negative for a picture that is not an artwork."""
        return (self.evidence(summary(features)) - self.thresholds).amin(dim=1)
