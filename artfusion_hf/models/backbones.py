"""The pretrained networks, with a fixed reduction that makes their output small enough to cache."""

import copy
import inspect
from collections.abc import Sequence
from itertools import chain
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import MODEL_MAPPING, AutoModel, PreTrainedConfig, PreTrainedModel

from .configuration_artfusionnet import ArtFusionNetConfig
from .grids import grid_statistics
from .small_vgg import SmallVgg

Features = dict[str, Tensor]
Attentions = tuple[Tensor, ...] | None


def create_cnn(config: ArtFusionNetConfig, pretrained: bool = False) -> nn.Module:
    if config.cnn_name == SmallVgg.name and config.plain_cnn:
        return SmallVgg(config.image_size)
    pinned = {"hf_hub_id": f"timm/{config.cnn_name}@{config.cnn_revision}"} if config.cnn_revision else None
    # A name such as `hf-hub:user/repo` would make timm reach the Hub whenever a saved model loads.
    if ":" in config.cnn_name:
        raise ValueError(f"cnn_name must be a plain timm name, such as 'resnet50.a1_in1k', not {config.cnn_name!r}.")
    stages = {"features_only": True, "out_indices": tuple(range(-config.num_scales, 0))}
    outputs: dict[str, Any] = {"num_classes": 0} if config.plain_cnn else stages
    return timm.create_model(config.cnn_name, pretrained=pretrained, pretrained_cfg_overlay=pinned, **outputs)


def encoder_options(config: PreTrainedConfig) -> dict[str, Any]:
    """The optional pooling layer of ViT and BERT often has no pretrained weights, so it is left out."""
    parameters = inspect.signature(MODEL_MAPPING[type(config)].__init__).parameters
    return {"trust_remote_code": False} | ({"add_pooling_layer": False} if "add_pooling_layer" in parameters else {})


class ArtFusionNetBackbones(nn.Module):
    """Turns pixels in [-1, 1] into named features: `scale_i` of the CNN, and `pooled` and `depth_i` of the encoder."""

    def __init__(
        self, config: ArtFusionNetConfig, cnn: nn.Module | None = None, encoder: PreTrainedModel | None = None
    ) -> None:
        super().__init__()
        self.config = config
        self.cnn: Any = (cnn or create_cnn(config)) if config.use_cnn else None
        if config.has_encoder and encoder is None:
            encoder = AutoModel.from_config(config.encoder_config, **encoder_options(config.encoder_config))
        self.encoder = encoder
        if self.cnn is not None and not next(self.cnn.parameters()).is_meta:
            for module in self.cnn.modules():
                vars(module)["_is_hf_initialized"] = True  # Or `post_init` would draw timm's weights again.

    @property
    def cnn_channels(self) -> list[int]:
        return [] if self.cnn is None else self.cnn.feature_info.channels()

    def forward(self, pixel_values: Tensor, output_attentions: bool = False) -> tuple[Features, Attentions]:
        features, attentions = {}, None
        if self.cnn is not None:
            expected = self.cnn.pretrained_cfg
            pixels = _renormalize(pixel_values, expected["mean"], expected["std"], self.cnn)
            stages = self.cnn(pixels.contiguous(memory_format=torch.channels_last))
            if self.config.plain_cnn:
                return {"pooled": stages}, None
            for index, stage in enumerate(stages):
                features[f"scale_{index}"] = grid_statistics(stage.movedim(1, -1), self.config.grid_size)
        if self.encoder is not None:
            encoded, attentions = self._encode(self.encoder, pixel_values, output_attentions)
            features |= encoded
        if not features:
            features["patches"] = functional.pixel_unshuffle(pixel_values, self.config.patch_size)
        return features, attentions

    def _encode(self, encoder: PreTrainedModel, pixels: Tensor, output_attentions: bool) -> tuple[Features, Attentions]:
        if self.config.overlap_patches:
            pixels = _spread_patches(pixels, encoder.config.patch_size)
        resized = {"interpolate_pos_encoding": True} if pixels.shape[-1] != encoder.config.image_size else {}
        needs_twin = output_attentions and encoder.config._attn_implementation != "eager"
        output = (_eager_twin(encoder) if needs_twin else encoder)(
            _renormalize(pixels, self.config.encoder_mean, self.config.encoder_std, encoder),
            output_hidden_states=True,
            output_attentions=output_attentions,
            return_dict=True,
            **resized,
        )
        features = {"pooled": output.get("pooler_output", output.last_hidden_state[:, 0])}
        for index, depth in enumerate(self.config.encoder_depths):
            tokens = output.hidden_states[round(depth * encoder.config.num_hidden_layers)].float()
            tokens = functional.layer_norm(tokens, tokens.shape[-1:])  # A few tokens dwarf the rest.
            features[f"depth_{index}"] = grid_statistics(tokens[:, :, None], 1).flatten(1)
        return features, output.attentions


def _renormalize(pixels: Tensor, mean: Sequence[float], std: Sequence[float], network: nn.Module) -> Tensor:
    pixels = ((pixels + 1) / 2 - pixels.new_tensor(mean)[:, None, None]) / pixels.new_tensor(std)[:, None, None]
    return pixels.to(next(network.parameters()).dtype)


def _spread_patches(pixels: Tensor, size: int) -> Tensor:
    """Lays half-overlapping patches side by side. Any ViT reads that as it would with its stride halved."""
    patches = pixels.unfold(2, size, size // 2).unfold(3, size, size // 2)  # (batch, 3, rows, columns, size, size)
    return patches.transpose(3, 4).flatten(4).flatten(2, 3)


def _eager_twin(encoder: PreTrainedModel) -> PreTrainedModel:
    """Fast attention has no maps. A twin on the same weights gives them, and leaves other threads undisturbed."""
    twin = copy.deepcopy(encoder, {id(tensor): tensor for tensor in chain(encoder.parameters(), encoder.buffers())})
    twin.set_attn_implementation("eager")
    return twin
