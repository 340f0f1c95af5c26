"""int8 for ONNX. ONNX Runtime's own dynamic quantisation takes one range for a whole batch, so it is not used."""

from functools import partial
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor

from ..inference.int8 import SAFE_WEIGHT
from ..inference.planning import make_plan
from ..models.backbones import ArtFusionNetBackbones

_MIN_SIZE = 1024


def quantise_layers(backbones: ArtFusionNetBackbones) -> None:
    """Gives the layers that `predict` runs in int8 the same arithmetic, with weights that suit any processor."""
    for name, layer in make_plan(backbones, backbones.config.image_size, torch.float32, SAFE_WEIGHT).items():
        if layer["kind"] == "int8":
            transposed = layer | {"weight": layer["weight"].T.contiguous()}
            vars(backbones.get_submodule(name))["forward"] = partial(_int8_linear, **transposed)


def _int8_linear(
    inputs: Tensor, weight: Tensor, steps: Tensor, bias: Tensor, gain: Tensor, shift: Tensor, zero: int, **_: Any
) -> Tensor:
    tokens = inputs * gain + shift
    token_steps = torch.maximum(tokens.amax(-1, True) / (255 - zero), tokens.amin(-1, True) / -zero).clamp_min(1e-20)
    offset, operator = torch.tensor(zero, dtype=torch.uint8), torch.onnx.ops.symbolic
    scaled = (tokens / token_steps, torch.tensor(1.0), offset)
    rounded = operator("QuantizeLinear", scaled, dtype=torch.uint8, shape=tokens.shape)
    shape = (*tokens.shape[:-1], len(steps))
    product = operator("MatMulInteger", (rounded, weight, offset), dtype=torch.int32, shape=shape)
    return product.float() * steps * token_steps + bias


def shrink_weights(graph: onnx.GraphProto) -> None:
    """Stores the weights of the other layers in a byte each, to be widened again when the file is loaded."""
    axes = {}  # That of each weight's output channels.
    for node in graph.node:
        is_transposed = any(setting.name == "transB" and setting.i for setting in node.attribute)
        if node.op_type in ("Conv", "Gemm", "MatMul"):
            axes[node.input[1]] = 0 if node.op_type == "Conv" or is_transposed else -1
    for stored in [tensor for tensor in graph.initializer if tensor.name in axes]:
        name, weight = stored.name, numpy_helper.to_array(stored)
        within = tuple(np.delete(np.arange(weight.ndim), axes[name]))
        # Depthwise convolutions are small, and suffer the most.
        if weight.dtype != np.float32 or weight.size < _MIN_SIZE or weight.shape[1:2] in ((), (1,)):
            continue
        steps = np.abs(weight).max(axis=within, keepdims=True).clip(1e-20) / 127
        stored.CopyFrom(numpy_helper.from_array((weight / steps).round().astype(np.int8), f"{name}.bytes"))
        graph.initializer.append(numpy_helper.from_array(steps, f"{name}.steps"))
        graph.node.insert(0, helper.make_node("Mul", [f"{name}.wide", f"{name}.steps"], [name]))
        graph.node.insert(0, helper.make_node("Cast", [f"{name}.bytes"], [f"{name}.wide"], to=onnx.TensorProto.FLOAT))
