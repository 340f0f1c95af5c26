"""Starts the classifier from what the encoder's text tower makes of the labels' names."""

from collections.abc import Sequence

import torch
from scipy.optimize import minimize_scalar
from torch import Tensor
from torch.nn import functional
from transformers import AutoTokenizer, SiglipTextModel

from ..auto import ArtFusionNetConfig
from ..inference.runtime import fast_dtype
from ..models.heads import Head
from ..models.label_prior import LabelPrior
from ..models.pretrained_backbones import fetching

_PROMPTS = ("{} painting", "a painting in the style of {}.", "an example of {} art.", "{}")
_MAX_TEXTS = 256
_COSINE_SCALE = 100


def has_text_tower(config: ArtFusionNetConfig) -> bool:
    return (
        config.has_encoder and bool(config.encoder_name) and config.encoder_config.model_type == "siglip_vision_model"
    )


@torch.no_grad()
def embed_names(config: ArtFusionNetConfig, heads: Sequence[Head]) -> list[Tensor]:
    """Returns a unit vector for each class of each head."""
    source = {"pretrained_model_name_or_path": config.encoder_name, "revision": config.encoder_revision}
    with fetching(str(config.encoder_name)):
        tokenizer = AutoTokenizer.from_pretrained(**source, trust_remote_code=False)
        tower = SiglipTextModel.from_pretrained(**source, dtype=fast_dtype(torch.device("cpu")), use_safetensors=True)
    length = tower.config.max_position_embeddings  # SigLIP reads the last position, so the padding matters.

    def embed(names: list[str]) -> Tensor:
        prompts = _PROMPTS[: max(1, _MAX_TEXTS // len(names))]
        texts = [prompt.format(name.replace("_", " ").lower()) for name in names for prompt in prompts]
        tokens = tokenizer(texts, padding="max_length", max_length=length, truncation=True, return_tensors="pt")
        embeddings = torch.cat([tower(batch).pooler_output for batch in tokens["input_ids"].split(32)]).float()
        return functional.normalize(functional.normalize(embeddings).unflatten(0, (len(names), -1)).mean(dim=1))

    return [embed(head.classes) for head in heads]


@torch.no_grad()
def fit_label_prior(prior: LabelPrior, head: Head, names: Tensor, pooled: Tensor, truth: Tensor, share: float) -> float:
    """Returns the trust, from 0 to 1, that best explains `truth`. Names such as `class_3` get next to none.

    The trained logits will explain some of the same evidence, so the names count for only `share` of that.
    """
    known = truth.any(dim=1)
    if not known.any():
        return 0.0
    logits = _COSINE_SCALE * functional.normalize(pooled[known].float()) @ names.T
    offsets = logits.mean(dim=0)  # Some names are close to every painting.
    frequencies = truth.sum(dim=0).add(1).log()

    def loss(trust: float) -> float:
        return functional.cross_entropy(trust * (logits - offsets) + frequencies, truth[known].float()).item()

    trust = float(minimize_scalar(loss, bounds=(0, 1), method="bounded").x)
    prior.weight[head.span] = (share * trust * _COSINE_SCALE * names).to(prior.weight)
    prior.bias[head.span] = (-share * trust * offsets).to(prior.bias)
    return trust
