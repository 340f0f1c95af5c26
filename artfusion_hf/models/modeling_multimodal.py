"""ArtFusionNet with catalogue text: an image branch and a text branch, whose decisions are fused."""

import os
from pathlib import Path
from typing import ClassVar, Self

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers.utils import PROCESSOR_NAME, can_return_tuple

from .backbones import Features
from .configuration_multimodal import ArtFusionNetMultimodalConfig
from .decision_fusion import DecisionFusion
from .heads import first_label_loss, trained_heads
from .modeling_artfusionnet import ArtFusionNetForImageClassification
from .outputs_artfusionnet import ArtFusionNetClassifierOutput, ArtFusionNetMultimodalOutput
from .pipeline_multimodal import ArtFusionNetMultimodalPipeline
from .pretrained_backbones import load_encoder
from .processing_artfusionnet import ArtFusionNetProcessor
from .projection import FaintLinear
from .standalone import StandaloneModel
from .text_cnn import TextCnn
from .text_encoder import EncoderAndWords, TextBackbones


class ArtFusionNetTextBranch(StandaloneModel):
    """Labels a text. Like the image model, it trains on its backbones' `features`."""

    config_class = ArtFusionNetMultimodalConfig
    label_prior = None

    def __init__(self, config: ArtFusionNetMultimodalConfig, backbones: TextBackbones | None = None) -> None:
        super().__init__(config)
        self.backbones = backbones or TextBackbones(config)
        self.embed = EncoderAndWords(config) if config.text_architecture == "encoder" else TextCnn(config)
        classes = sum(len(head.classes) for head in trained_heads(config.image_config))
        self.classifier = FaintLinear(self.embed.embedding_size, classes)
        self.post_init()

    @classmethod
    def from_backbones(cls, config: ArtFusionNetMultimodalConfig) -> Self:
        encoder = load_encoder(str(config.text_encoder_name), config.text_encoder_revision, config.text_encoder_config)
        config.text_encoder_config = encoder.config
        if config.text_architecture == "encoder":
            return cls(config, TextBackbones(config, encoder))
        branch = cls(config)
        assert isinstance(branch.embed, TextCnn)
        branch.embed.start_from(encoder.get_input_embeddings().weight)
        return branch

    def forward(self, features: Features, output_attentions: bool = False) -> ArtFusionNetClassifierOutput:
        embedding = self.embed(features)
        all_logits = self.classifier(embedding)
        logits = all_logits[:, : self.config.num_labels]
        return ArtFusionNetClassifierOutput(logits=logits, embedding=embedding, all_logits=all_logits)


def batch_texts(rows: list[Features]) -> Features:
    """Stacks the features of single texts. Tokens are padded with -1."""
    return {name: pad_sequence([row[name] for row in rows], batch_first=True, padding_value=-1) for name in rows[0]}


class ArtFusionNetForMultimodalClassification(StandaloneModel):
    """Labels a painting from its image, its text or both."""

    config_class = ArtFusionNetMultimodalConfig
    input_modalities = ("image", "text")
    _no_split_modules: ClassVar = ["ArtFusionNetTextBranch"]

    def __init__(
        self,
        config: ArtFusionNetMultimodalConfig,
        image_model: ArtFusionNetForImageClassification | None = None,
        text_model: ArtFusionNetTextBranch | None = None,
    ) -> None:
        super().__init__(config)
        self.image_model = image_model or ArtFusionNetForImageClassification(config.image_config)
        self.text_model = text_model or ArtFusionNetTextBranch(config)
        self.decision = DecisionFusion(trained_heads(config.image_config), config.decision_rule)
        self.post_init()

    @classmethod
    def from_backbones(cls, config: ArtFusionNetMultimodalConfig) -> Self:
        """Builds a model with pretrained backbones from the Hub, and everything else untrained."""
        image_model = ArtFusionNetForImageClassification.from_backbones(config.image_config)
        return cls(config, image_model, ArtFusionNetTextBranch.from_backbones(config))

    @can_return_tuple
    def forward(
        self,
        pixel_values: Tensor | None = None,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        has_image: Tensor | None = None,
        labels: Tensor | None = None,
    ) -> ArtFusionNetMultimodalOutput:
        given = input_ids if pixel_values is None else pixel_values
        if given is None:
            raise ValueError("Pass pixel_values, input_ids or both.")
        present = torch.tensor([pixel_values is not None, False], device=self.device).repeat(len(given), 1)
        branch_logits = torch.zeros(len(given), 2, self.text_model.classifier.out_features, device=self.device)
        margin = torch.full((len(given),), torch.nan, device=self.device)
        if has_image is not None:
            present[:, 0] = has_image
        if pixel_values is not None and (rows := present[:, 0].clone()).any():
            seen = self.image_model(pixel_values[rows], return_dict=True)
            branch_logits[rows, 0], margin[rows] = seen.all_logits.float(), seen.get("artwork_margin", torch.nan)
        if input_ids is not None:
            mask = torch.ones_like(input_ids, dtype=torch.bool) if attention_mask is None else attention_mask.bool()
            present[:, 1] = rows = mask.any(dim=1)
            pairs = zip(input_ids[rows], mask[rows], strict=True)
            if texts := [self.text_model.backbones(tokens[kept]) for tokens, kept in pairs]:
                branch_logits[rows, 1] = self.text_model(batch_texts(texts)).all_logits.float()

        all_logits, branch_weights = self.decision(branch_logits, present)
        logits = all_logits[:, : self.config.num_labels]
        loss = None if labels is None else first_label_loss(self.config, logits, labels)
        return ArtFusionNetMultimodalOutput(loss, logits, all_logits, branch_logits, branch_weights, margin)

    def _remote_classes(self) -> dict[str, type]:
        model = ArtFusionNetForMultimodalClassification
        classes = {"AutoModel": model, "AutoModelForImageClassification": model}
        return classes | {"AutoConfig": ArtFusionNetMultimodalConfig, "pipeline": ArtFusionNetMultimodalPipeline}

    def _save_processor(self, folder: str | os.PathLike[str]) -> None:
        if not Path(folder, PROCESSOR_NAME).exists():
            ArtFusionNetProcessor.from_config(self.config).save_pretrained(folder)
