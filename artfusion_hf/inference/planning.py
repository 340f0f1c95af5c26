"""Chooses a kernel for each layer of the backbones, and works out its weights."""

from collections import defaultdict
from typing import Any, TypeGuard

import torch
from timm import layers
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_weights
from transformers import activations

from .int8 import quantise, suits_int8
from .tracing import Trace

# For each module's name, the `kind` of its kernel and that kernel's arguments: tensors, or values that JSON can hold.
Plan = dict[str, dict[str, Any]]

_GELUS = (nn.GELU, layers.GELU, layers.GELUTanh, activations.GELUActivation, activations.GELUTanh)
_FUSED_NAMES = {nn.ReLU: "relu", nn.SiLU: "swish", nn.Hardswish: "hardswish"} | dict.fromkeys(_GELUS, "gelu")
_CONVOLUTIONS = {nn.Conv2d: "convolution", layers.Conv2dSame: "padded_convolution"}
# Below these, rounding the input takes longer than the smaller product saves.
_INT8_MIN_WIDTH, _INT8_MIN_TOKENS = 192, 16


def calibration_picture(side: int) -> Tensor:
    """Clouds of colour, with detail at every scale as in a painting. It stands in for data that we cannot ship."""
    generator = torch.Generator().manual_seed(0)
    picture = torch.zeros(1, 3, side, side)
    for cells in (2, 4, 8, 16, 32, 64, 128):
        colour, light = (torch.randn(1, channels, cells, cells, generator=generator) for channels in (3, 1))
        picture += functional.interpolate(colour / 2 + light, side, mode="bicubic") * cells**-0.4
    return (picture / 2).tanh()


@torch.no_grad()
def make_plan(network: nn.Module, side: int, dtype: torch.dtype, largest_weight: int | None) -> Plan:
    """`network` is in float32 and in evaluation mode. With no `largest_weight`, nothing is in int8."""
    planner = _Planner(network, Trace(network, calibration_picture(side)), dtype)
    readers = defaultdict(list)
    for module, inputs in planner.trace.inputs.items():
        if type(module) is nn.Linear:
            readers[inputs].append(module)
        elif _is_plain_convolution(module):
            planner.add_convolution(module)
    for inputs, linears in readers.items():
        tokens = inputs.shape[:-1].numel()
        is_large = min(linears[0].weight.shape) >= _INT8_MIN_WIDTH and tokens >= _INT8_MIN_TOKENS
        if largest_weight and is_large and suits_int8(inputs):
            planner.add_int8(linears, inputs, largest_weight)
        else:
            for linear in linears:
                planner.add(linear, "linear", linear.weight, linear.bias, planner.activation(linear), tokens=tokens)
    return planner.plan


def _is_plain_convolution(module: Any) -> TypeGuard[nn.Conv2d]:
    return type(module) in _CONVOLUTIONS and module.padding_mode == "zeros" and module.padding != "same"


class _Planner:
    def __init__(self, network: nn.Module, trace: Trace, dtype: torch.dtype) -> None:
        self.names = {module: name for name, module in network.named_modules()}
        self.trace, self.dtype = trace, dtype
        self.plan: Plan = {}

    def activation(self, module: nn.Module) -> nn.Module | None:
        return self.trace.sole_reader(module, tuple(_FUSED_NAMES))

    def add(self, layer: nn.Module, kind: str, weight: Tensor, bias: Tensor | None, after: Any, **rest: Any) -> None:
        """The layer takes over the activation `after` it, if that is one that oneDNN knows."""
        activation = _FUSED_NAMES.get(type(after), "none")
        if activation != "none":
            self.plan[self.names[after]] = {"kind": "absorbed"}
        weights = {"weight": weight.to(self.dtype), "bias": None if bias is None else bias.to(self.dtype)}
        self.plan[self.names[layer]] = {"kind": kind, "activation": activation, **weights, **rest}

    def add_convolution(self, conv: nn.Conv2d) -> None:
        weight, bias, after = conv.weight, conv.bias, self.activation(conv)
        norm = self.trace.sole_reader(conv, (nn.BatchNorm2d, layers.BatchNormAct2d))
        inner = getattr(norm, "act", nn.Identity())  # timm's normalisation has its activation inside.
        if norm is not None and norm.track_running_stats and type(inner) in (nn.Identity, *_FUSED_NAMES):
            statistics = norm.running_mean, norm.running_var, norm.eps
            weight, bias = fuse_conv_bn_weights(weight, bias, *statistics, norm.weight, norm.bias)
            after = self.activation(norm) if type(inner) is nn.Identity else inner
            self.plan[self.names[norm]] = {"kind": "absorbed"}
        settings = [(0, 0) if conv.padding == "valid" else conv.padding, conv.stride, conv.dilation, conv.groups]
        shape = list(self.trace.inputs[conv].shape)
        self.add(conv, _CONVOLUTIONS[type(conv)], weight, bias, after, settings=settings, shape=shape)

    def add_int8(self, linears: list[nn.Linear], inputs: Tensor, largest_weight: int) -> None:
        group = self.names[linears[0]] if len(linears) > 1 else ""
        quantised = quantise(inputs, [(linear.weight, linear.bias) for linear in linears], largest_weight)
        for linear, arguments in zip(linears, quantised, strict=True):
            dtype = self.dtype
            if gelu := self.trace.sole_reader(linear, _GELUS):
                self.plan[self.names[gelu]] = {"kind": "gelu"}
                if self.trace.sole_reader(gelu, (nn.Linear,)):
                    dtype = torch.float32  # The next kernel rounds it anyway.
            to = str(dtype).removeprefix("torch.")
            self.plan[self.names[linear]] = {"kind": "int8", "group": group, "to": to, **arguments}
