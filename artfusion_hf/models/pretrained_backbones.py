"""Fetches pretrained backbones. A saved model is whole and never comes here."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from transformers import AutoModel
from transformers.utils import logging as transformers_logging

from .backbones import ArtFusionNetBackbones, create_cnn, encoder_options
from .configuration_artfusionnet import ArtFusionNetConfig


class BackboneUnavailableError(OSError):
    """A pretrained network is not on this machine and cannot be downloaded."""


def load_backbones(config: ArtFusionNetConfig) -> ArtFusionNetBackbones:
    cnn = encoder = None
    if config.use_cnn:
        with fetching(f"timm/{config.cnn_name}"):
            cnn = create_cnn(config, pretrained=True)
    if config.has_encoder and config.encoder_name:
        with fetching(config.encoder_name):
            encoder = AutoModel.from_pretrained(
                config.encoder_name,
                config=config.encoder_config,
                revision=config.encoder_revision,
                dtype=torch.float32,
                use_safetensors=True,
                **encoder_options(config),
            )
        config.encoder_config = encoder.config
    return ArtFusionNetBackbones(config, cnn, encoder)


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
        reason = str(error).strip().partition("\n")[0]
        raise BackboneUnavailableError(
            f"The pretrained backbone {name} could not be downloaded or opened. It comes from huggingface.co on "
            f"first use, and from the local cache after that. The cause: {reason}"
        ) from error
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
