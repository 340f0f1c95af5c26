"""LIME (Ribeiro et al., 2016): a linear model of how the answer changes as regions are hidden."""

import math
from functools import partial

from torch import Tensor

from .question import Question, captum
from .regions import explain_regions

_KERNEL_WIDTH = 0.25


def lime(question: Question) -> Tensor:
    method = captum().Lime
    from captum._utils.models.linear_model import SkLearnRidge

    return explain_regions(question, partial(method, interpretable_model=SkLearnRidge(alpha=1.0)), _closeness)


def _closeness(shown: int, count: int) -> float:
    cosine_distance = 1 - math.sqrt(shown / count)
    return math.exp(-((cosine_distance / _KERNEL_WIDTH) ** 2) / 2)
