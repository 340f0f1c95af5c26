"""Fetches pretrained backbones. A saved model is whole and never comes here."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from transformers import AutoModel, PreTrainedConfig, PreTrainedModel
from transformers.utils import logging as transformers_logging

from .backbones import ArtFusionNetBackbones, create_cnn, encoder_options
from .configuration_artfusionnet import ArtFusionNetConfig
from .failures import first_line


class BackboneUnavailableError(OSError):
    """A pretrained network is not on this machine and cannot be downloaded."""


def load_backbones(config: ArtFusionNetConfig) -> ArtFusionNetBackbones:
    cnn = encoder = None
    if config.use_cnn:
        with fetching(f"timm/{config.cnn_name}"):
            cnn = create_cnn(config, pretrained=True)
    if config.has_encoder and config.encoder_name:
        encoder = load_encoder(config.encoder_name, config.encoder_revision, config.encoder_config)
        config.encoder_config = encoder.config
    return ArtFusionNetBackbones(config, cnn, encoder)


def load_encoder(name: str, revision: str | None, config: PreTrainedConfig) -> PreTrainedModel:
    with fetching(name):
        options = {"dtype": torch.float32, "use_safetensors": True, **encoder_options(config)}
        return AutoModel.from_pretrained(name, config=config, revision=revision, **options)


@contextmanager
def fetching(name: str) -> Iterator[None]:
    """Names the checkpoint in any failure, and mutes the reports about its parts that we leave out on purpose."""
    loggers = [transformers_logging.get_logger("transformers"), logging.getLogger("timm")]
    levels = [logger.level for logger in loggers]
    try:
        for logger in loggers:
            logger.setLevel(logging.ERROR)
        yield
    except Exception as error:  # timm, transformers and the HTTP client each raise their own.
        raise BackboneUnavailableError(
            f"The pretrained backbone {name} could not be downloaded or opened. It comes from huggingface.co on "
            f"first use, and from the local cache after that. The cause: {first_line(error)}"
        ) from error
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
