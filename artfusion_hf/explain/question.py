"""What every method is given, and the few operations that they share."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from types import ModuleType

import torch
from scipy.ndimage import gaussian_filter, median_filter
from torch import Tensor
from torch.nn import functional

from ..errors import require_extra
from ..inference.runtime import Runtime
from .targets import Target
from .tracing import Trace, Tracer

Progress = Callable[[int, int], object]  # Is told the passes done, and their total.


@dataclass
class Question:
    """A method answers with a (side, side) map, on the CPU, of the square that the model sees."""

    pixel_values: Tensor  # (1, 3, side, side), on the CPU.
    target: Target
    probability: float  # The whole model's, with any text.
    trace: Trace
    tracer: Tracer
    runtime: Callable[[], Runtime]  # Built on first use.
    layer: int | None = None
    head: int | None = None
    samples: int | None = None
    progress: Progress | None = None
    # Logits by the regions shown. They hold for any method and target, so copies of a question share them.
    passes: dict[bytes, Tensor] = field(default_factory=dict)

    @property
    def side(self) -> int:
        return self.pixel_values.shape[-1]

    @cached_property
    def veiled(self) -> Tensor:
        """Stands in for what is hidden: blurred to take away the brushwork, and faded to take away the colour."""
        return blur(self.pixel_values, self.side / 16) / 3

    def logits_showing(self, masks: Tensor) -> Tensor:
        """The model's answers when each (side, side) mask says how much of each pixel is left unveiled."""
        runtime, device = self.runtime(), self.tracer.model.device
        painting, veiled = self.pixel_values.to(device), self.veiled.to(device)
        batches = (veiled.lerp(painting, shown[:, None].to(painting)) for shown in masks.split(runtime.batch_size))
        return torch.cat([runtime.logits(runtime.features(batch)) for batch in batches])

    def counted(self, forward: Callable[[Tensor], Tensor], total: int) -> Callable[[Tensor], Tensor]:
        done = 0

        def reporting(batch: Tensor) -> Tensor:
            nonlocal done
            result, done = forward(batch), done + len(batch)
            if self.progress:
                self.progress(done, total)
            return result

        return reporting

    def token_grid(self, values: Tensor) -> Tensor:
        """Lays out a value a token, leaving out class and register tokens, which come first."""
        config = self.target.config
        cells = math.isqrt(values.shape[-1])
        if config.has_encoder:
            cells = self.side // config.encoder_config.patch_size
            cells = 2 * cells - 1 if config.overlap_patches else cells
        return values[..., -(cells**2) :].unflatten(-1, (cells, cells))

    def spread_tokens(self, grid: Tensor) -> Tensor:
        """Puts each value at the middle of its patch, also where patches overlap."""
        if not self.target.config.has_encoder:
            return spread(grid, self.side)
        margin = self.target.config.encoder_config.patch_size // 2
        inner = functional.interpolate(grid[None, None], self.side - 2 * margin, mode="bilinear", align_corners=True)
        return functional.pad(inner, [margin] * 4, mode="replicate")[0, 0]


def spread(grid: Tensor, side: int) -> Tensor:
    return functional.interpolate(grid[None, None], side, mode="bilinear")[0, 0]


def blur(values: Tensor, sigma: float) -> Tensor:
    return torch.from_numpy(gaussian_filter(values.numpy(), sigma, axes=(-2, -1)))


def neighbourhood(grid: Tensor) -> Tensor:
    """The median of each cell and the eight around it."""
    return torch.from_numpy(median_filter(grid.numpy(), size=3, mode="mirror", axes=(-2, -1)))


def captum() -> ModuleType:
    require_extra("This method", "captum")
    import captum.attr

    return captum.attr
