"""How many images go through tuned backbones at once. An image must get the same bits in any company."""

from functools import cache

import torch
from torch import Tensor, nn

from .planning import calibration_picture

GROUP = 4
# Larger backbones gain nothing: a group's activations no longer fit in the core's cache.
_MAX_PARAMETERS = 10**7


class Grouping:
    """A small network spends a third of one image's time in Python, which a group of images shares."""

    def __init__(self, backbones: nn.Module, parameters: int, side: int) -> None:
        self.backbones, self.is_small, self.side = backbones, parameters <= _MAX_PARAMETERS, side
        self._is_exact = cache(self._trial)

    def split(self, pixel_values: Tensor) -> list[Tensor]:
        """Whole groups, and then single images."""
        groups = pixel_values.split(GROUP)
        if self.is_small and len(pixel_values) >= GROUP and self._is_exact(torch.get_num_threads()):
            return [part for group in groups for part in group.split(GROUP if len(group) == GROUP else 1)]
        return list(pixel_values.split(1))

    def _trial(self, threads: int) -> bool:
        """oneDNN orders its sums by shape, processor and number of threads, so only trying can tell."""
        picture = calibration_picture(self.side)
        pictures = torch.cat([picture.roll(7 * shift, dims=-1) for shift in range(GROUP)])
        together = self.backbones(pictures)[0]
        alone = [self.backbones(one)[0] for one in pictures.split(1)]
        return all(torch.equal(values, torch.cat([row[name] for row in alone])) for name, values in together.items())
