"""Starts the classifier from what the encoder's text tower makes of the labels' names."""

from collections.abc import Sequence

import torch
from scipy.optimize import minimize_scalar
from torch import Tensor
from torch.nn import functional

from ..auto import ArtFusionNetConfig
from ..inference.text_tower import TextTower
from ..models.heads import Head
from ..models.label_prior import LabelPrior

_PROMPTS = ("{} painting", "a painting in the style of {}.", "an example of {} art.", "{}")
_MAX_TEXTS = 256
COSINE_SCALE = 100


def embed_names(config: ArtFusionNetConfig, heads: Sequence[Head]) -> list[Tensor]:
    """Returns a unit vector for each class of each head."""
    tower = TextTower(config)

    def embed(names: list[str]) -> Tensor:
        prompts = _PROMPTS[: max(1, _MAX_TEXTS // len(names))]
        embeddings = tower([prompt.format(name.replace("_", " ")) for name in names for prompt in prompts])
        return functional.normalize(embeddings.unflatten(0, (len(names), -1)).mean(dim=1))

    return [embed(head.classes) for head in heads]


@torch.no_grad()
def fit_label_prior(prior: LabelPrior, head: Head, names: Tensor, pooled: Tensor, truth: Tensor, share: float) -> float:
    """Returns the trust, from 0 to 1, that best explains `truth`. Names such as `class_3` get next to none.

    The trained logits will explain some of the same evidence, so the names count for only `share` of that.
    """
    known = truth.any(dim=1)
    if not known.any():
        return 0.0
    logits = COSINE_SCALE * functional.normalize(pooled[known].float()) @ names.T
    offsets = logits.mean(dim=0)  # Some names are close to every painting.
    frequencies = truth.sum(dim=0).add(1).log()

    def loss(trust: float) -> float:
        return functional.cross_entropy(trust * (logits - offsets) + frequencies, truth[known].float()).item()

    trust = float(minimize_scalar(loss, bounds=(0, 1), method="bounded").x)
    prior.weight[head.span] = (share * trust * COSINE_SCALE * names).to(prior.weight)
    prior.bias[head.span] = (-share * trust * offsets).to(prior.bias)
    return trust
