"""One pass through a private copy of a model, with what went on inside it."""

import copy
import threading
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, TypeVar

from torch import Tensor, nn

from ..auto import ArtFusionNetForImageClassification
from ..inference.runtime import fast_dtype
from ..models.global_branch import PreNormLayer

Module = TypeVar("Module", bound=nn.Module)


def twin(model: Module) -> Module:
    """Other modules on the same weights: their hooks, mode and precision can change without touching `model`."""
    weights = {id(weight): nn.Parameter(weight.detach()) for weight in model.parameters()}
    return copy.deepcopy(model, weights | {id(buffer): buffer for buffer in model.buffers()}).eval()


@dataclass
class Trace:
    logits: Tensor = field(init=False)
    fusion_weights: Tensor | None = None
    stages: list[Tensor] = field(default_factory=list)  # The CNN's, each (batch, channels, height, width).
    tokens: list[Tensor] = field(default_factory=list)  # What enters each Transformer layer, and what leaves the last.
    attentions: tuple[Tensor, ...] = ()


class Tracer:
    """Its hooks are on its own twin, and for one pass at a time, so threads can share it."""

    def __init__(self, model: ArtFusionNetForImageClassification) -> None:
        self.model = twin(model)
        self.backbones = self.model.artfusionnet.backbones.to(fast_dtype(model.device))
        if self.backbones.encoder is not None:
            self.backbones.encoder.set_attn_implementation("eager")  # Fast attention has no maps.
        # A plain baseline can be any timm model, and one that embeds patches has no convolutional maps.
        self.has_cnn = model.config.use_cnn and not (
            model.config.plain_cnn and hasattr(self.backbones.cnn, "patch_embed")
        )
        self._lock = threading.Lock()

    def __call__(self, pixel_values: Tensor) -> Trace:
        trace = Trace()
        with self._lock, ExitStack() as hooks:
            for module, record in self._recorders(trace):
                hooks.enter_context(module.register_forward_hook(record))
            output = self.model(pixel_values, output_attentions=True)
        trace.logits, trace.fusion_weights = output.all_logits.float(), output.fusion_weights
        trace.attentions = output.attentions or ()
        return trace

    def _recorders(self, trace: Trace) -> list[tuple[nn.Module, Any]]:
        def last_map(module: nn.Module, inputs: Any, output: Tensor) -> None:
            if output.ndim == 4 and output.shape[-1] > 1:
                trace.stages = [output]

        def own_layer(module: nn.Module, inputs: Any, output: Any) -> None:
            trace.tokens[-1:] = inputs[0], output[0]

        config, cnn, encoder = self.model.config, self.backbones.cnn, self.backbones.encoder
        if config.plain_cnn:
            return [(child, last_map) for child in cnn.children()] if self.has_cnn else []
        recorders: list[tuple[nn.Module, Any]] = []
        if cnn is not None:
            recorders.append((cnn, lambda module, inputs, output: trace.stages.extend(output)))
        if encoder is not None:
            recorders.append((encoder, lambda module, inputs, output: trace.tokens.extend(output.hidden_states)))
        elif config.has_transformer:
            recorders += [(layer, own_layer) for layer in self.model.modules() if isinstance(layer, PreNormLayer)]
        return recorders
