"""Kernel SHAP (Lundberg and Lee, 2017): each region's fair share of the difference from the veiled painting."""

from torch import Tensor

from .question import Question, captum
from .regions import explain_regions

_BINDING = 1e6  # Makes the shares add up.


def shap(question: Question) -> Tensor:
    return explain_regions(question, captum().KernelShap, _shapley_kernel)


def _shapley_kernel(shown: int, count: int) -> float:
    """The kernel's weight for all the subsets of one size, since each size is drawn equally often."""
    return (count - 1) / (shown * (count - shown)) if 0 < shown < count else _BINDING
