"""Runs a text-image model's text branch, and joins its answers to the image branch's."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor

from ..auto import ArtFusionNetForMultimodalClassification, ArtFusionNetProcessor
from ..models.backbones import Features
from ..models.heads import trained_heads
from ..models.modeling_multimodal import batch_texts
from ..workers import progress
from .runtime import fast_dtype


class TextReader:
    """Logits are (rows, classes of all heads), and a row that a branch had no input for is NaN."""

    def __init__(self, model: ArtFusionNetForMultimodalClassification, processor: ArtFusionNetProcessor) -> None:
        self.config, self.branch, self.decision = model.config, model.text_model, model.decision
        self.processor = processor
        self.dtype = fast_dtype(self.branch.device)
        self.backbones = copy.deepcopy(self.branch.backbones).to(self.dtype).eval()

    @torch.no_grad()
    def features(self, tokens: list[int]) -> Features:
        return self.backbones(torch.tensor(tokens, device=self.branch.device))

    def logits(self, texts: Sequence[str | None]) -> Tensor:
        return self.token_logits(list(map(self.processor.tokenize, texts)))

    @torch.no_grad()
    def token_logits(self, texts: Sequence[list[int]]) -> Tensor:
        logits = torch.full((len(texts), self.branch.classifier.out_features), torch.nan)
        for index, tokens in enumerate(progress(texts, "Reading texts") if len(texts) > 1 else texts):
            if tokens:
                logits[index] = self.branch(batch_texts([self.features(tokens)])).all_logits[0].cpu()
        return logits

    def image_logits(self, scores: dict[str, Tensor]) -> Tensor:
        """From each head's probabilities, which may be the mean of several views."""
        parts = (
            scores[head.name].logit(1e-7) if head.is_multi_label else scores[head.name].clamp_min(1e-30).log()
            for head in trained_heads(self.config.image_config)
        )
        return torch.cat(list(parts), dim=-1)

    @torch.no_grad()
    def decide(self, image_logits: Tensor, text_logits: Tensor, rule: str | None = None) -> dict[str, Tensor]:
        branch_logits = torch.stack([image_logits, text_logits], dim=1)
        on_device = branch_logits.to(self.branch.device)
        all_logits, weights = self.decision(on_device, ~on_device[..., 0].isnan(), rule)
        return {"all_logits": all_logits.cpu(), "branch_logits": branch_logits, "branch_weights": weights.cpu()}
