"""The methods by name, with what each needs and what its map means."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from torch import Tensor

from .attention import attention, rollout
from .gradcam import gradcam
from .integrated_gradients import integrated_gradients
from .lime import lime
from .question import Question
from .saliency import spectral_residual
from .shap import shap


@dataclass(frozen=True)
class Method:
    """A class-specific method's map is signed, for and against the target. A quick one takes a single pass."""

    title: str
    compute: Callable[[Question], Tensor]
    unit: str = "Log-odds, were the whole painting like this passage"
    needs: Literal["CNN", "Transformer branch", "CNN or Transformer branch"] | None = None
    is_class_specific: bool = True
    is_quick: bool = True


_EVIDENCE = "Evidence, compared with the painting's average passage"
_EVEN_SHARE = "Attention received (1 is an even share), the same for every label"

METHODS = {
    "gradcam": Method("Grad-CAM", gradcam, _EVIDENCE, "CNN or Transformer branch"),
    "gradcam_cnn": Method("Grad-CAM on the CNN", partial(gradcam, transformer=False), _EVIDENCE, "CNN"),
    "gradcam_transformer": Method(
        "Grad-CAM on the Transformer", partial(gradcam, cnn=False), _EVIDENCE, "Transformer branch"
    ),
    "attention": Method("Attention", attention, _EVEN_SHARE, "Transformer branch", is_class_specific=False),
    "rollout": Method("Attention rollout", rollout, _EVEN_SHARE, "Transformer branch", is_class_specific=False),
    "shap": Method("SHAP", shap, is_quick=False),
    "lime": Method("LIME", lime, is_quick=False),
    "integrated_gradients": Method("Integrated gradients", integrated_gradients, is_quick=False),
    "saliency": Method(
        "Spectral-residual saliency",
        lambda question: spectral_residual(question.pixel_values),
        "What stands out, independent of the model",
        is_class_specific=False,
    ),
}
DEFAULT_METHOD = "gradcam"
