"""The default text network: what a frozen encoder makes of a text's sense, beside the very words that it uses."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel, PreTrainedModel

from .backbones import Features, encoder_options
from .configuration_multimodal import ArtFusionNetMultimodalConfig
from .projection import FeatureProjection
from .text_windows import windows

_OPENING_TOKENS = 16
_WINDOWS_AT_ONCE = 16
_WORD_GAIN = 6  # TF-IDF weights are small, and would otherwise learn too slowly to count.


class TextBackbones(nn.Module):
    """Turns one text's tokens into features. Each text is read alone, so its answer cannot depend on its batch."""

    def __init__(self, config: ArtFusionNetMultimodalConfig, encoder: PreTrainedModel | None = None) -> None:
        super().__init__()
        self.window = config.text_window
        if encoder is None and config.text_architecture == "encoder":
            encoder = AutoModel.from_config(config.text_encoder_config, **encoder_options(config.text_encoder_config))
        self.encoder = encoder

    def forward(self, tokens: Tensor) -> Features:
        if self.encoder is None:
            return {"tokens": tokens}
        batches = zip(*(part.split(_WINDOWS_AT_ONCE) for part in windows(tokens, self.window)), strict=True)
        states = torch.cat([self.encoder(ids, attention_mask=mask)[0][mask] for ids, mask in batches]).float()
        # The opening is the title, which a long description would drown.
        summaries = states.mean(dim=0), states.amax(dim=0), states[:_OPENING_TOKENS].mean(dim=0)
        return {"tokens": tokens, "pooled": torch.cat(summaries)}


class EncoderAndWords(nn.Module):
    """An encoder blurs the names of people and places, which say the most. TF-IDF weights on the tokens keep them."""

    rarity: Tensor

    def __init__(self, config: ArtFusionNetMultimodalConfig) -> None:
        super().__init__()
        self.embedding_size = width = config.text_hidden_size
        self.sense = FeatureProjection(3 * config.text_encoder_config.hidden_size, width, config.text_dropout, 0.08)
        self.words = nn.Parameter(torch.empty(config.word_buckets, width))
        self.register_buffer("rarity", torch.ones(config.word_buckets))

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.words)
        nn.init.ones_(self.rarity)

    def forward(self, features: Features) -> Tensor:
        weights = functional.normalize(self.counts(features["tokens"]).log1p() * self.rarity)
        return self.sense(features["pooled"]) + _WORD_GAIN * weights.to(self.words.dtype) @ self.words

    def counts(self, tokens: Tensor) -> Tensor:
        """From (batch, tokens), padded with -1, to (batch, buckets)."""
        counts = torch.zeros(len(tokens), len(self.rarity), device=tokens.device)
        return counts.scatter_add_(1, tokens % len(self.rarity), (tokens >= 0).float())
