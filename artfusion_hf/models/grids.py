"""Pooling onto a coarse grid."""

import torch
from torch import Tensor


def pool_to_grid(maps: Tensor, size: int) -> Tensor:
    """Adaptive average pooling of (batch, height, width, channels), in operations that every runtime has."""
    for dim in (1, 2):
        length = maps.shape[dim]
        spans = [(cell * length // size, -(-(cell + 1) * length // size)) for cell in range(size)]
        maps = torch.stack([maps.narrow(dim, start, end - start).mean(dim) for start, end in spans], dim)
    return maps


def grid_statistics(maps: Tensor, size: int) -> Tensor:
    """Each cell's means and deviations, as (batch, size, size, 2 * channels)."""
    maps = maps.float()
    mean = pool_to_grid(maps, size)
    variance = pool_to_grid(maps.square(), size) - mean.square()
    return torch.cat([mean, variance.clamp_min(1e-6).sqrt()], dim=-1)
