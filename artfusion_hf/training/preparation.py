"""Builds the model that a recipe describes for a corpus's labels."""

import os
from pathlib import Path

import torch
from transformers import MODEL_FOR_MASKED_LM_MAPPING, AutoConfig, set_seed

from ..auto import (
    ArtFusionNetConfig,
    ArtFusionNetForImageClassification,
    ArtFusionNetForMultimodalClassification,
    ArtFusionNetMultimodalConfig,
)
from ..data.corpus import Corpus
from ..data.roll_ups import read_roll_up
from ..errors import UserError
from ..inference.text_tower import has_text_tower
from ..models.heads import trained_heads
from ..models.modeling_multimodal import ArtFusionNetTextBranch
from ..models.pretrained_backbones import fetching
from . import processes
from .examples import Examples, label_settings
from .recipe import Recipe, Text

TEXT_ENCODERS = {
    "english": ("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"),
    "multilingual": (
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    ),
}


def prepare(
    corpus: Corpus, recipe: Recipe, roll_up: str | os.PathLike[str] | None = None
) -> tuple[ArtFusionNetForImageClassification, Examples, Recipe]:
    """Returns the untrained model, its rows, and the recipe with its open settings filled in."""
    config = configure(recipe, corpus, roll_up)
    examples = Examples.choose(corpus, trained_heads(config))
    recipe = recipe.sized_for(examples.part("train").size, config.num_labels)
    return create_model(recipe, config), examples, recipe


def add_text_branch(
    image_model: ArtFusionNetForImageClassification, corpus: Corpus, recipe: Recipe
) -> ArtFusionNetForMultimodalClassification:
    text = recipe.text or Text()
    name, revision = TEXT_ENCODERS.get(text.encoder, (text.encoder, None))
    if unknown := set(text.model) - set(ArtFusionNetMultimodalConfig.__annotations__):
        raise UserError(f"The recipe's text model has no field {min(unknown)}.")
    with fetching(name):
        encoder_config = AutoConfig.from_pretrained(name, revision=revision, trust_remote_code=False)
    if encoder_config.is_encoder_decoder or type(encoder_config) not in MODEL_FOR_MASKED_LM_MAPPING:
        raise UserError(f"{name} is not a text encoder of BERT's kind.")
    settings = {"text_encoder_name": name, "text_encoder_revision": revision, "text_encoder_config": encoder_config}
    try:
        config = ArtFusionNetMultimodalConfig(
            image_config=image_model.config, text_columns=corpus.text_columns, **settings | text.model
        )
    except Exception as error:  # The config's own checks and its type checks raise different errors.
        raise UserError(f"The recipe's text model is not valid: {error}") from error
    config.text_window = min(config.text_window, encoder_config.max_position_embeddings - 2)  # RoBERTa reserves two.
    set_seed(recipe.seed)
    branch = ArtFusionNetTextBranch.from_backbones(config) if recipe.pretrained else ArtFusionNetTextBranch(config)
    return ArtFusionNetForMultimodalClassification(config, image_model, branch).to(processes.device())


def configure(recipe: Recipe, corpus: Corpus, roll_up: str | os.PathLike[str] | None) -> ArtFusionNetConfig:
    config = recipe.config(**label_settings(corpus))
    config.use_label_prior = bool(recipe.label_prior) and recipe.pretrained and has_text_tower(config)
    if roll_up is not None:
        if "style" in map(str.lower, corpus.labels):
            raise UserError("--roll-up adds an output called style, which is already a label.")
        config.roll_ups = {"style": read_roll_up(Path(roll_up), list(config.label2id))}
    return config


def create_model(recipe: Recipe, config: ArtFusionNetConfig) -> ArtFusionNetForImageClassification:
    set_seed(recipe.seed)
    model_class = ArtFusionNetForImageClassification
    try:
        model = (model_class.from_backbones(config) if recipe.pretrained else model_class(config)).eval()
        with torch.no_grad():
            model(torch.zeros(1, 3, config.image_size, config.image_size))
    except (RuntimeError, ValueError, IndexError, AssertionError) as error:
        raise UserError(f"The recipe's model cannot be built: {error}") from error
    return model.to(processes.device())
