"""What the encoder already knows about the labels' names."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .configuration_artfusionnet import ArtFusionNetConfig


class LabelPrior(nn.Module):
    """Zero-shot logits, scaled by how far the names can be trusted. Training sets them, and gradients never do."""

    weight: Tensor
    bias: Tensor

    def __init__(self, config: ArtFusionNetConfig, classes: int) -> None:
        super().__init__()
        self.register_buffer("weight", torch.zeros(classes, config.encoder_config.hidden_size))
        self.register_buffer("bias", torch.zeros(classes))

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)

    def forward(self, pooled: Tensor) -> Tensor:
        return functional.linear(functional.normalize(pooled.to(self.weight.dtype), dim=-1), self.weight, self.bias)
