"""Where the Transformer looks. It is the same for every label."""

import torch
from scipy.ndimage import median_filter
from torch import Tensor

from .question import Question, blur

_ARTEFACT_RATIO = 2.0


def attention(question: Question) -> Tensor:
    """The attention that each patch receives, in one layer and head or on average."""
    layers = question.trace.attentions
    chosen = layers if question.layer is None else [layers[question.layer - 1]]
    return _as_map(question, torch.stack([_matrix(question, layer) for layer in chosen]).mean(dim=0))


def rollout(question: Question) -> Tensor:
    """Follows attention, and the residual path beside it, through all the layers (Abnar and Zuidema, 2020)."""
    flow = identity = torch.eye(question.trace.attentions[0].shape[-1])
    for layer in question.trace.attentions:
        flow = (_matrix(question, layer) + identity) / 2 @ flow
    return _as_map(question, flow)


def _matrix(question: Question, layer: Tensor) -> Tensor:
    """One layer's attention, as (queries, keys).

    A pretrained encoder parks up to half of its attention on a few lone patches, whatever is painted there.
    These are brought down to the level of their neighbours.
    """
    heads = layer[0].detach().float()
    matrix = (heads.mean(dim=0) if question.head is None else heads[question.head - 1]).cpu()
    if not question.target.config.has_encoder:
        return matrix
    received = question.token_grid(matrix.mean(dim=0))
    around = torch.from_numpy(median_filter(received.numpy(), size=3, mode="mirror"))
    damping = torch.ones(len(matrix))
    damping[-received.numel() :] = torch.where(received > _ARTEFACT_RATIO * around, around / received, 1).flatten()
    return torch.nn.functional.normalize(matrix * damping, p=1, dim=1)


def _as_map(question: Question, matrix: Tensor) -> Tensor:
    received = question.token_grid(matrix.mean(dim=0))
    return blur(question.spread_tokens(received / received.mean().clamp_min(1e-12)), question.side / 48)
