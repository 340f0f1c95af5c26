"""What training minimises."""

import torch
from torch import Tensor
from torch.nn import functional

from ..models.heads import Head

_CONTRASTIVE_TEMPERATURE = 0.1


def head_loss(head: Head, all_logits: Tensor, labels: Tensor, class_weights: Tensor, smoothing: float) -> Tensor:
    """Each row's loss, which is zero where its label is missing."""
    logits, targets = all_logits[:, head.span].float(), labels[:, head.span]
    if head.is_multi_label:
        smoothed = targets * (1 - smoothing) + smoothing / 2
        losses = functional.binary_cross_entropy_with_logits(logits, smoothed, reduction="none")
        return losses.sum(dim=1) * targets.any(dim=1)
    losses = functional.cross_entropy(logits, targets.argmax(dim=1), reduction="none", label_smoothing=smoothing)
    return losses * (targets @ class_weights[head.span])


def contrastive_loss(embeddings: Tensor, belong_together: Tensor) -> Tensor:
    """Draws together the rows marked in a (batch, batch) table, and pushes the others apart (Khosla et al., 2020)."""
    units = functional.normalize(embeddings.float())
    itself = torch.eye(len(units), dtype=torch.bool, device=units.device)
    likelihoods = (units @ units.T / _CONTRASTIVE_TEMPERATURE).masked_fill(itself, -1e4).log_softmax(dim=1)
    positives = belong_together & ~itself
    losses = -(likelihoods * positives).sum(dim=1) / positives.sum(dim=1).clamp_min(1)
    return losses.sum() / positives.any(dim=1).sum().clamp_min(1)


def attention_shift(attention: Tensor) -> Tensor:
    """The share of attention that moves between the first half of a batch and its rescanned second half."""
    first, second = attention.float().mean(dim=1).chunk(2)  # (batch, tokens, tokens)
    return (first - second).abs().sum(dim=-1).mean() / 2
