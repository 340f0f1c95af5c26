"""Kernel SHAP (Lundberg and Lee, 2017): each region's fair share of the difference from the veiled painting."""

import torch
from torch import Tensor

from .question import Question, captum
from .regions import explain_regions


def shap(question: Question) -> Tensor:
    return explain_regions(question, captum().KernelShap, _by_shapley_kernel)


def _by_shapley_kernel(count: int, generator: torch.Generator) -> Tensor:
    sizes = torch.arange(1, count)
    size = sizes[torch.multinomial(1 / (sizes * (count - sizes)), 1, generator=generator)]
    return torch.randperm(count, generator=generator) < size
