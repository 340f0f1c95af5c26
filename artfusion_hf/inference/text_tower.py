"""Puts words into the space of a SigLIP encoder's images."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional
from transformers import AutoTokenizer, SiglipTextModel

from ..auto import ArtFusionNetConfig
from ..models.pretrained_backbones import fetching
from .runtime import fast_dtype


def has_text_tower(config: ArtFusionNetConfig) -> bool:
    return (
        config.has_encoder and bool(config.encoder_name) and config.encoder_config.model_type == "siglip_vision_model"
    )


class TextTower:
    def __init__(self, config: ArtFusionNetConfig) -> None:
        source = {"pretrained_model_name_or_path": config.encoder_name, "revision": config.encoder_revision}
        with fetching(str(config.encoder_name)):
            self.tokenizer = AutoTokenizer.from_pretrained(**source, trust_remote_code=False)
            dtype = fast_dtype(torch.device("cpu"))
            self.tower = SiglipTextModel.from_pretrained(**source, dtype=dtype, use_safetensors=True)
        self.length = self.tower.config.max_position_embeddings

    @torch.no_grad()
    def __call__(self, texts: Sequence[str]) -> Tensor:
        """A unit vector for each text. SigLIP reads the last position, so the padding matters."""
        padding = {"padding": "max_length", "max_length": self.length, "truncation": True}
        tokens = self.tokenizer([text.lower() for text in texts], **padding, return_tensors="pt")["input_ids"]
        return functional.normalize(torch.cat([self.tower(batch).pooler_output for batch in tokens.split(32)]).float())
