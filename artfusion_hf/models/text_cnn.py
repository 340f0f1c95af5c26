"""The paper's text network: a TextCNN with self-attention after its embeddings and on each group of feature maps."""

import torch
from torch import Tensor, nn

from .configuration_multimodal import ArtFusionNetMultimodalConfig
from .projection import FaintLinear
from .text_windows import windows


class SelfAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.project = nn.Linear(width, 3 * width)
        self.mix = FaintLinear(width, width)

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        queries, keys, values = self.project(self.norm(tokens))[:, None].chunk(3, dim=-1)
        attended = nn.functional.scaled_dot_product_attention(queries, keys, values, mask[:, None, None])
        return tokens + self.mix(attended[:, 0])


class TextCnn(nn.Module):
    def __init__(self, config: ArtFusionNetMultimodalConfig) -> None:
        super().__init__()
        width, groups = 2 * config.text_hidden_size, len(config.kernel_sizes)
        self.window, self.embedding_size = config.text_window, groups * width
        self.embeddings = nn.Embedding(config.text_encoder_config.vocab_size, width)
        self.convolutions = nn.ModuleList(
            nn.Conv1d(width, width, size, padding=size // 2) for size in config.kernel_sizes
        )
        self.attentions = nn.ModuleList(SelfAttention(width) for _ in range((1 + groups) * config.text_attention))
        self.dropout = nn.Dropout(config.text_dropout)

    @torch.no_grad()
    def start_from(self, word_vectors: Tensor) -> None:
        """Takes pretrained vectors along their main axes."""
        centred = word_vectors - word_vectors.mean(dim=0)
        axes = torch.linalg.eigh(centred.T @ centred).eigenvectors.flip(1)[:, : self.embeddings.embedding_dim]
        reduced = centred @ axes
        self.embeddings.weight[:, : axes.shape[1]] = reduced / reduced.std()

    def forward(self, features: dict[str, Tensor]) -> Tensor:
        """Each text is read alone, which wastes nothing on padding."""
        ids, masks = zip(*(windows(tokens[tokens >= 0], self.window) for tokens in features["tokens"]), strict=True)
        vectors = self.embeddings(torch.cat([text.flatten() for text in ids])).split([text.numel() for text in ids])
        return self.dropout(torch.stack(list(map(self._read, vectors, masks))))

    def _read(self, vectors: Tensor, mask: Tensor) -> Tensor:
        words = self._attend(0, vectors.unflatten(0, mask.shape), mask) * mask[..., None]  # (windows, tokens, width)
        groups = [
            self._attend(index, convolve(words.mT).mT[:, : mask.shape[1]].relu(), mask)
            for index, convolve in enumerate(self.convolutions, start=1)
        ]
        return torch.cat(groups, dim=-1)[mask].amax(dim=0)

    def _attend(self, index: int, tokens: Tensor, mask: Tensor) -> Tensor:
        return self.attentions[index](tokens, mask) if self.attentions else tokens
