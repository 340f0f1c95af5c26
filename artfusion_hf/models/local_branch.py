"""Texture and brushwork: each CNN stage, widened by dilated convolutions and pyramid pooling."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .backbones import Features
from .configuration_artfusionnet import ArtFusionNetConfig
from .grids import pool_to_grid
from .projection import FaintLinear, FeatureProjection


class DilatedConvolutions(nn.Module):
    """Looks at each cell's neighbours at several distances."""

    def __init__(self, width: int, dilations: list[int]) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(
            nn.Conv2d(width, width, 3, padding=dilation, dilation=dilation, groups=width) for dilation in dilations
        )
        self.mix = FaintLinear(width, width)

    def forward(self, grid: Tensor) -> Tensor:
        neighbours = torch.stack([convolve(grid.movedim(-1, 1)).movedim(1, -1) for convolve in self.convolutions])
        return grid + self.mix(functional.gelu(neighbours.sum(dim=0)))


class PyramidPooling(nn.Module):
    """Tells each cell about the regions that it lies in, up to the whole canvas."""

    def __init__(self, width: int, bins: list[int]) -> None:
        super().__init__()
        self.bins = bins
        self.levels = nn.ModuleList(nn.Linear(width, width // len(bins)) for _ in bins)
        self.mix = FaintLinear(width // len(bins) * len(bins), width)

    def forward(self, grid: Tensor) -> Tensor:
        regions = [
            pool_to_grid(level(pool_to_grid(grid, size)), grid.shape[1])  # Down to the level's bins, and up again.
            for size, level in zip(self.bins, self.levels, strict=True)
        ]
        return grid + self.mix(functional.gelu(torch.cat(regions, dim=-1)))


class LocalScale(nn.Module):
    def __init__(self, config: ArtFusionNetConfig, channels: int) -> None:
        super().__init__()
        width = config.hidden_size
        self.project = FeatureProjection(2 * channels, width, config.feature_dropout, gain=0.5)
        self.dilate = DilatedConvolutions(width, config.dilations) if config.use_dilation else nn.Identity()
        self.pool = PyramidPooling(width, config.pyramid_bins) if config.use_pyramid_pooling else nn.Identity()

    def forward(self, statistics: Tensor) -> Tensor:
        return self.pool(self.dilate(self.project(statistics)))  # (batch, grid, grid, width)


class LocalBranch(nn.Module):
    def __init__(self, config: ArtFusionNetConfig, channels: list[int]) -> None:
        super().__init__()
        self.scales = nn.ModuleList(LocalScale(config, count) for count in channels)

    def forward(self, features: Features) -> Tensor:
        grids = [scale(features[f"scale_{index}"]) for index, scale in enumerate(self.scales)]
        return torch.stack(grids, dim=1).flatten(2, 3)  # (batch, scales, cells, width)
