"""Stand-ins for the `forward` of single layers. They call the oneDNN operators that `torch.compile` itself emits."""

from collections.abc import Callable
from typing import Any

import torch
from timm.layers import pad_same
from torch import Tensor, nn

from .int8 import Int8Linear

Kernel = Callable[[Tensor], Tensor]


def linear(weight: Tensor, bias: Tensor | None, activation: str, tokens: int) -> Kernel:
    packed, bias = torch.ops.mkldnn._reorder_linear_weight(weight, tokens), _own(bias)
    multiply = torch.ops.mkldnn._linear_pointwise.default
    return lambda inputs: multiply(inputs.to(packed.dtype), packed, bias, activation, [], "none")


def convolution(weight: Tensor, bias: Tensor | None, activation: str, settings: list[Any], shape: list[int]) -> Kernel:
    """`settings` are the padding, stride, dilation and groups."""
    packed, bias = torch.ops.mkldnn._reorder_convolution_weight(weight, *settings, shape), _own(bias)
    convolve, layout = torch.ops.mkldnn._convolution_pointwise.default, torch.channels_last
    return lambda maps: convolve(maps.contiguous(memory_format=layout), packed, bias, *settings, activation, [], "none")


def padded_convolution(**arguments: Any) -> Kernel:
    """Networks that were ported from TensorFlow pad one side more than the other."""
    convolve, size = convolution(**arguments), arguments["weight"].shape[2:]
    _, stride, dilation, _ = arguments["settings"]
    return lambda maps: convolve(pad_same(maps, size, stride, dilation))


def gelu() -> Kernel:
    """oneDNN's exact GELU is three times as fast as PyTorch's approximation of it."""
    return torch.ops.aten.gelu_.default


def absorbed() -> Kernel:
    """For a normalisation or an activation that the layer before it has taken over."""
    return lambda inputs: inputs


KERNELS: dict[str, Callable[..., Kernel]] = {
    "int8": Int8Linear,
    "linear": linear,
    "convolution": convolution,
    "padded_convolution": padded_convolution,
    "gelu": gelu,
    "absorbed": absorbed,
}


def short_attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: None, scaling: float | None = None, **_: Any
) -> tuple[Tensor, None]:
    """On the few tokens of a picture, in bfloat16 on a CPU, this takes half the time of SDPA."""
    queries, keys, values = (part.flatten(0, 1).contiguous() for part in (query, key, value))
    # With the keys down the rows, the softmax runs along whole vectors of queries, a third faster.
    scores = torch.baddbmm(keys.new_empty(()), keys, queries.mT, beta=0, alpha=scaling or query.shape[-1] ** -0.5)
    mixed = scores.softmax(dim=1).mT @ values
    return mixed.unflatten(0, query.shape[:2]).transpose(1, 2).contiguous(), None


def _own(bias: Tensor | None) -> Tensor | None:
    """A view would keep the whole cached file mapped."""
    return None if bias is None else bias.clone()
