"""Ways to join the branches. Each takes `local` (batch, scales, width) and `context` (batch, tokens, width)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from .configuration_artfusionnet import ArtFusionNetConfig
from .projection import Standardize


class Fused(NamedTuple):
    """`weights` is (batch, scales or 1, 2): the shares of the local and global branch, which add up to one an image."""

    embedding: Tensor
    weights: Tensor | None = None


class AdaptiveFusion(nn.Module):
    """The paper's module: for each image, weighs texture against composition at every scale.

    A free gate learns to shut whichever branch fits the training artists less closely, which costs accuracy on
    new ones. This one is centred and has no biases, so it can express only how an image differs from the others.
    """

    def __init__(self, config: ArtFusionNetConfig) -> None:
        super().__init__()
        inputs, hidden = (config.num_scales + 1) * config.hidden_size, config.hidden_size // 8
        self.scale_scores = nn.Parameter(torch.empty(config.num_scales, 2))
        self.standardize = Standardize(inputs)
        self.score = nn.Sequential(
            nn.Linear(inputs, hidden, bias=False),
            nn.Tanh(),
            nn.Linear(hidden, 2 * config.num_scales, bias=False),
            nn.Tanh(),
        )
        self.reach = config.fusion_reach

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.scale_scores)

    def forward(self, local: Tensor, context: Tensor) -> Fused:
        summary = context.mean(dim=1, keepdim=True)
        joint = self.standardize(torch.cat([local, summary], dim=1).flatten(1))
        scores = self.score(joint)
        if self.training and len(scores) > 1:
            scores = scores - scores.mean(dim=0) + scores.mean(dim=0).detach()  # The batch's mean gets no gradient.
        weights = (self.scale_scores.flatten() + self.reach * scores).softmax(dim=1).unflatten(1, (-1, 2))
        pairs = torch.stack([local, summary.expand_as(local)], dim=2)  # (batch, scales, 2, width)
        return Fused((pairs * weights[..., None]).sum(dim=(1, 2)), weights)


class GatedFusion(nn.Module):
    """One gate an image between the branches, the same at every scale."""

    def __init__(self, config: ArtFusionNetConfig) -> None:
        super().__init__()
        self.gate = nn.Sequential(nn.LayerNorm(2 * config.hidden_size), nn.Linear(2 * config.hidden_size, 1))

    def forward(self, local: Tensor, context: Tensor) -> Fused:
        pair = _summaries(local, context)
        gate = self.gate(pair.flatten(1)).sigmoid()
        weights = torch.cat([gate, 1 - gate], dim=1)
        return Fused((pair * weights[..., None]).sum(dim=1), weights[:, None])


class CrossAttentionFusion(nn.Module):
    """Each branch attends to the other before they are averaged."""

    def __init__(self, config: ArtFusionNetConfig) -> None:
        super().__init__()
        self.local_attention = nn.MultiheadAttention(config.hidden_size, config.num_attention_heads, batch_first=True)
        self.global_attention = nn.MultiheadAttention(config.hidden_size, config.num_attention_heads, batch_first=True)

    def forward(self, local: Tensor, context: Tensor) -> Fused:
        from_context, _ = self.local_attention(local, context, context, need_weights=False)
        from_local, _ = self.global_attention(context, local, local, need_weights=False)
        return Fused(_summaries(local + from_context, context + from_local).mean(dim=1))


class ChannelFusion(nn.Module):
    """Squeeze and excitation over the channels of both branches, which are then added."""

    def __init__(self, config: ArtFusionNetConfig) -> None:
        super().__init__()
        width = config.hidden_size
        self.excite = nn.Sequential(nn.Linear(2 * width, width // 4), nn.GELU(), nn.Linear(width // 4, 2 * width))

    def forward(self, local: Tensor, context: Tensor) -> Fused:
        pair = _summaries(local, context)
        gates = self.excite(pair.flatten(1)).sigmoid().view_as(pair)
        shares = gates.sum(dim=2) / gates.sum(dim=(1, 2))[:, None]
        return Fused((pair * gates).sum(dim=1), shares[:, None])


class ConcatFusion(nn.Module):
    def __init__(self, config: ArtFusionNetConfig) -> None:
        super().__init__()
        self.project = nn.Linear(2 * config.hidden_size, config.hidden_size)

    def forward(self, local: Tensor, context: Tensor) -> Fused:
        return Fused(self.project(_summaries(local, context).flatten(1)))


def _summaries(local: Tensor, context: Tensor) -> Tensor:
    return torch.stack([local.mean(dim=1), context.mean(dim=1)], dim=1)  # (batch, 2, width)


FUSIONS = {
    "adaptive": AdaptiveFusion,
    "gated": GatedFusion,
    "cross_attention": CrossAttentionFusion,
    "channel": ChannelFusion,
    "concat": ConcatFusion,
}
