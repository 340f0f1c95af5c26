"""Composition: a pretrained encoder's view of the patches, or a pre-LN Transformer on the CNN's tokens."""

import torch
from torch import Tensor, nn

from .backbones import Attentions, Features
from .configuration_artfusionnet import ArtFusionNetConfig
from .projection import FeatureProjection


class EncoderSummary(nn.Module):
    """One token for the encoder's pooled output, and one for each of its chosen depths."""

    def __init__(self, config: ArtFusionNetConfig) -> None:
        super().__init__()
        channels, width, dropout = config.encoder_config.hidden_size, config.hidden_size, config.feature_dropout
        self.projections = nn.ModuleDict({"pooled": FeatureProjection(channels, width, dropout, gain=2.0)})
        for index in range(len(config.encoder_depths)):
            self.projections[f"depth_{index}"] = FeatureProjection(2 * channels, width, dropout, gain=0.5)

    def forward(self, features: Features, local: Tensor | None, output_attentions: bool) -> tuple[Tensor, Attentions]:
        return torch.stack([project(features[name]) for name, project in self.projections.items()], dim=1), None


class PreNormLayer(nn.Module):
    def __init__(self, config: ArtFusionNetConfig) -> None:
        super().__init__()
        width = config.hidden_size
        self.attention_norm = nn.LayerNorm(width)
        self.attention = nn.MultiheadAttention(width, config.num_attention_heads, batch_first=True)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, config.intermediate_size),
            nn.GELU(),
            nn.Linear(config.intermediate_size, width),
        )
        self.dropout = nn.Dropout(config.hidden_dropout)

    def forward(self, tokens: Tensor, output_attentions: bool) -> tuple[Tensor, Tensor | None]:
        normed = self.attention_norm(tokens)
        attended, attention = self.attention(
            normed, normed, normed, need_weights=output_attentions, average_attn_weights=False
        )
        tokens = tokens + self.dropout(attended)
        return tokens + self.dropout(self.mlp(tokens)), attention


class TokenTransformer(nn.Module):
    """A token is one cell of the CNN's grid with its scales merged or, with no CNN, one patch of pixels."""

    def __init__(self, config: ArtFusionNetConfig) -> None:
        super().__init__()
        side = config.grid_size if config.use_cnn else config.image_size // config.patch_size
        width = config.hidden_size
        self.embed_patches = None if config.use_cnn else nn.Linear(3 * config.patch_size**2, width)
        self.positions = nn.Parameter(torch.empty(side**2, width))
        self.layers = nn.ModuleList(PreNormLayer(config) for _ in range(config.num_hidden_layers))
        self.norm = nn.LayerNorm(width)

    def reset_parameters(self) -> None:
        nn.init.normal_(self.positions, std=0.02)

    def forward(self, features: Features, local: Tensor | None, output_attentions: bool) -> tuple[Tensor, Attentions]:
        if local is not None:
            tokens = local.sum(dim=1)
        else:
            assert self.embed_patches is not None
            tokens = self.embed_patches(features["patches"].flatten(2).mT.to(self.positions.dtype))
        tokens = tokens + self.positions  # (batch, tokens, width)
        attentions = []
        for layer in self.layers:
            tokens, attention = layer(tokens, output_attentions)
            attentions.append(attention)
        return self.norm(tokens), tuple(attentions) if output_attentions else None
