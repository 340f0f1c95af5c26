"""oneDNN has no quick bfloat16 gradient for a wide depthwise convolution, and takes 4 to 15 times as long for one."""

from functools import partial

import torch
from torch import Tensor, nn

_WIDEST_QUICK = 3


def keep_depthwise_in_float32(trainee: nn.Module) -> None:
    """For a copy of a model that is to train on a CPU."""
    for module in trainee.modules():
        if isinstance(module, nn.Conv2d) and module.groups > 1 and module.kernel_size[1] > _WIDEST_QUICK:
            vars(module)["forward"] = partial(_convolve, module)


def _convolve(conv: nn.Conv2d, maps: Tensor) -> Tensor:
    if not (conv.weight.requires_grad and torch.is_grad_enabled()):
        return type(conv).forward(conv, maps)
    with torch.autocast("cpu", enabled=False):
        return type(conv).forward(conv, maps.to(conv.weight.dtype)).to(maps.dtype)
