"""Grad-CAM (Selvaraju et al., 2017) on the CNN's stages and the Transformer's later layers, in one backward pass.

Style lives at every scale, so the layers' maps are added. Each is measured from the painting's own average and keeps
its sign, where the original keeps only what speaks for the label.
"""

import torch
from torch import Tensor
from torch.nn import functional

from .question import Question, blur, neighbourhood, spread

_DEPTHS = (0.5, 0.75, 1.0)


def gradcam(question: Question, cnn: bool = True, transformer: bool = True) -> Tensor:
    trace = question.trace
    stages = trace.stages if cnn else []
    numbers = {round(depth * (len(trace.tokens) - 1)) for depth in _DEPTHS} if transformer and trace.tokens else ()
    layers = [trace.tokens[number] for number in sorted(numbers)]
    gradients = iter(torch.autograd.grad(question.target.log_odds(trace.logits), [*stages, *layers], retain_graph=True))
    maps = [_stage_map(question, stage[0], next(gradients)[0]) for stage in stages]
    maps += [_token_map(question, tokens[0], next(gradients)[0]) for tokens in layers]
    total = blur(torch.stack(maps).sum(dim=0), question.side / 24)  # Finer detail is mostly noise.
    return total - total.mean()


def _stage_map(question: Question, stage: Tensor, gradient: Tensor) -> Tensor:
    weights = gradient.float().sum(dim=(1, 2))
    return spread(torch.einsum("c,chw->hw", weights, stage.detach().float()).cpu(), question.side)


def _token_map(question: Question, tokens: Tensor, gradient: Tensor) -> Tensor:
    """Works on normalised tokens, as the layers do: a few raw ones are forty times as long as the rest."""
    tokens = tokens.detach().float()
    weights = (gradient.float() * tokens.std(dim=1, keepdim=True)).sum(dim=0)
    grid = question.token_grid((functional.layer_norm(tokens, tokens.shape[-1:]) @ weights).cpu())
    if question.target.config.has_encoder:  # Its artefact patches stand alone.
        grid = neighbourhood(grid)
    return question.spread_tokens(grid)
