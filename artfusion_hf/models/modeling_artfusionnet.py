"""ArtFusionNet: a multi-scale CNN and a Transformer, fused."""

import os
from pathlib import Path
from typing import ClassVar, Self

import torch
from torch import Tensor
from torch.nn import functional
from transformers.utils import IMAGE_PROCESSOR_NAME, can_return_tuple

from .backbones import ArtFusionNetBackbones, Attentions, Features
from .configuration_artfusionnet import ArtFusionNetConfig
from .fusion import FUSIONS, Fused
from .global_branch import EncoderSummary, TokenTransformer
from .heads import first_label_loss, trained_heads
from .image_processing_artfusionnet import ArtFusionNetImageProcessor
from .label_prior import LabelPrior
from .local_branch import LocalBranch
from .outputs_artfusionnet import ArtFusionNetClassifierOutput, ArtFusionNetModelOutput
from .pipeline_artfusionnet import ArtFusionNetPipeline
from .pretrained_backbones import load_backbones
from .projection import FaintLinear
from .standalone import StandaloneModel
from .trust import ArtworkDetector


class ArtFusionNetPreTrainedModel(StandaloneModel):
    config_class = ArtFusionNetConfig
    base_model_prefix = "artfusionnet"
    input_modalities = ("image",)
    _no_split_modules: ClassVar = ["LocalScale", "PreNormLayer"]

    @classmethod
    def from_backbones(cls, config: ArtFusionNetConfig) -> Self:
        """Builds a model with pretrained backbones from the Hub, and everything else untrained."""
        return cls(config, load_backbones(config))

    def _remote_classes(self) -> dict[str, type]:
        return {
            "AutoConfig": ArtFusionNetConfig,
            "AutoModel": ArtFusionNetModel,
            "AutoModelForImageClassification": ArtFusionNetForImageClassification,
            "pipeline": ArtFusionNetPipeline,
        }

    def _save_processor(self, folder: str | os.PathLike[str]) -> None:
        if not Path(folder, IMAGE_PROCESSOR_NAME).exists():
            ArtFusionNetImageProcessor.from_config(self.config).save_pretrained(folder)


class ArtFusionNetModel(ArtFusionNetPreTrainedModel):
    """Embeds a painting."""

    _keys_to_ignore_on_load_unexpected: ClassVar = [r"^classifier\.", r"^label_prior\.", r"^artwork\."]

    def __init__(self, config: ArtFusionNetConfig, backbones: ArtFusionNetBackbones | None = None) -> None:
        super().__init__(config)
        self.backbones = backbones or ArtFusionNetBackbones(config)
        has_local = config.use_cnn and not config.plain_cnn
        self.local_branch = LocalBranch(config, self.backbones.cnn_channels) if has_local else None
        global_class = EncoderSummary if config.has_encoder else TokenTransformer
        self.global_branch = global_class(config) if config.has_transformer else None
        has_both = has_local and config.has_transformer
        self.fusion = FUSIONS[config.fusion](config) if has_both and config.use_fusion else None
        self.embedding_size = self.backbones.cnn.head_hidden_size if config.plain_cnn else config.hidden_size
        self.post_init()

    @can_return_tuple
    def forward(
        self,
        pixel_values: Tensor | None = None,
        features: Features | None = None,
        output_attentions: bool | None = None,
    ) -> ArtFusionNetModelOutput:
        """`features`, an earlier output of `backbones`, may take the place of `pixel_values`."""
        output_attentions = self.config.output_attentions if output_attentions is None else output_attentions
        attentions = None
        if features is None:
            features, attentions = self.extract(pixel_values, output_attentions)

        if self.config.plain_cnn:
            pooled = functional.dropout(features["pooled"], self.config.feature_dropout, self.training)
            return ArtFusionNetModelOutput(pooled[:, None], pooled)

        branches, local = [], None
        if self.local_branch is not None:
            local = self.local_branch(features)  # (batch, scales, cells, width)
            branches.append(local.mean(dim=2))
        if self.global_branch is not None:
            context, own_attentions = self.global_branch(features, local, output_attentions)
            attentions = attentions or own_attentions
            branches.append(context)

        if self.fusion is not None:
            fused = self.fusion(*branches)
        else:
            fused = Fused(torch.stack([branch.mean(dim=1) for branch in branches]).mean(dim=0))
        return ArtFusionNetModelOutput(torch.cat(branches, dim=1), fused.embedding, fused.weights, attentions)

    def extract(self, pixel_values: Tensor | None, output_attentions: bool = False) -> tuple[Features, Attentions]:
        if pixel_values is None:
            raise ValueError(
                "Pass pixel_values. If a Trainer makes them from an image column, set remove_unused_columns=False."
            )
        return self.backbones(pixel_values, output_attentions)


class ArtFusionNetForImageClassification(ArtFusionNetPreTrainedModel):
    """Labels a painting."""

    def __init__(self, config: ArtFusionNetConfig, backbones: ArtFusionNetBackbones | None = None) -> None:
        super().__init__(config)
        self.artfusionnet = ArtFusionNetModel(config, backbones)
        classes = sum(len(head.classes) for head in trained_heads(config))
        self.classifier = FaintLinear(self.artfusionnet.embedding_size, classes)
        self.label_prior = LabelPrior(config, classes) if config.use_label_prior else None
        self.artwork = ArtworkDetector(*config.artwork_detector) if config.artwork_detector else None
        self.post_init()

    @property
    def backbones(self) -> ArtFusionNetBackbones:
        return self.artfusionnet.backbones

    @can_return_tuple
    def forward(
        self,
        pixel_values: Tensor | None = None,
        labels: Tensor | None = None,
        features: Features | None = None,
        output_attentions: bool | None = None,
    ) -> ArtFusionNetClassifierOutput:
        output_attentions = self.config.output_attentions if output_attentions is None else output_attentions
        attentions = None
        if features is None:
            features, attentions = self.artfusionnet.extract(pixel_values, output_attentions)
        output = self.artfusionnet(features=features, output_attentions=output_attentions, return_dict=True)
        all_logits = self.classifier(output.pooler_output.to(self.classifier.weight.dtype))
        if self.label_prior is not None:
            all_logits = all_logits + self.label_prior(features["pooled"])
        logits = all_logits[:, : self.config.num_labels]
        return ArtFusionNetClassifierOutput(
            loss=None if labels is None else first_label_loss(self.config, logits, labels),
            logits=logits,
            embedding=output.pooler_output,
            fusion_weights=output.fusion_weights,
            all_logits=all_logits,
            attentions=attentions or output.attentions,
            artwork_margin=None if self.artwork is None else self.artwork(features),
        )
