"""Where the Transformer looks. It is the same for every label."""

import torch
from torch import Tensor

from .question import Question, blur, neighbourhood

_ARTEFACT_RATIO = 4
_CORNERS = [0, 0, -1, -1], [0, -1, 0, -1]


def attention(question: Question) -> Tensor:
    """The attention that each patch receives, in one layer and head or on average."""
    matrices = _matrices(question)
    return _as_map(question, matrices.mean(dim=0) if question.layer is None else matrices[question.layer - 1])


def rollout(question: Question) -> Tensor:
    """Follows attention, and the residual path beside it, through all the layers (Abnar and Zuidema, 2020)."""
    matrices = _matrices(question)
    flow = identity = torch.eye(matrices.shape[-1])
    for matrix in matrices:
        flow = (matrix + identity) / 2 @ flow
    return _as_map(question, flow)


def _matrices(question: Question) -> Tensor:
    """As (layers, queries, keys).

    A pretrained encoder parks much of its attention on a few lone patches, whatever is painted there. A patch that
    dwarfs its neighbours in any layer is brought down to their level in all. The corners are favoured always.
    """
    layers = [layer[0].detach() for layer in question.trace.attentions]
    means = torch.stack([layer.float().mean(dim=0) for layer in layers]).cpu()
    matrices = means if question.head is None else torch.stack([layer[question.head - 1] for layer in layers])
    matrices = matrices.float().cpu()
    if question.target.config.has_encoder:
        received = question.token_grid(means.mean(dim=1))
        is_artefact = (received > _ARTEFACT_RATIO * neighbourhood(received)).any(dim=0)
        received = question.token_grid(matrices.mean(dim=1))
        around = neighbourhood(received)
        is_artefact[_CORNERS] = True
        around[:, *_CORNERS] = around[:, *_CORNERS].minimum(received.flatten(1).median(dim=1, keepdim=True).values)
        damping = torch.where(is_artefact & (received > around), around / received, 1).flatten(1)
        matrices[..., -damping.shape[1] :] *= damping[:, None]
    return matrices


def _as_map(question: Question, matrix: Tensor) -> Tensor:
    received = question.token_grid(matrix.mean(dim=0))
    return blur(question.spread_tokens(received / received.mean().clamp_min(1e-12)), question.side / 48)
