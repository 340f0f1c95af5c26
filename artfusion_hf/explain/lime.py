"""LIME (Ribeiro et al., 2016): a linear model of how the answer changes as regions are hidden."""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from .question import Question, captum
from .regions import explain_regions

_KERNEL_WIDTH = 0.25


def lime(question: Question) -> Tensor:
    method = captum().Lime
    from captum._utils.models.linear_model import SkLearnRidge

    method = partial(method, interpretable_model=SkLearnRidge(alpha=1.0), similarity_func=_closeness)
    return explain_regions(question, method, lambda count, generator: torch.rand(count, generator=generator) < 0.5)


def _closeness(whole: Tensor, shown: Tensor, *_: Any, **__: Any) -> Tensor:
    distance = 1 - torch.cosine_similarity(whole, shown)
    return torch.exp(-((distance / _KERNEL_WIDTH) ** 2) / 2)
