"""Builds the model that a recipe describes for a corpus's labels."""

import os
from pathlib import Path

import torch
from transformers import set_seed

from ..auto import ArtFusionNetConfig, ArtFusionNetForImageClassification
from ..data.corpus import Corpus
from ..data.roll_ups import read_roll_up
from ..errors import UserError
from ..models.heads import trained_heads
from . import processes
from .examples import Examples, label_settings
from .label_names import has_text_tower
from .recipe import Recipe


def prepare(
    corpus: Corpus, recipe: Recipe, roll_up: str | os.PathLike[str] | None = None
) -> tuple[ArtFusionNetForImageClassification, Examples, Recipe]:
    """Returns the untrained model, its rows, and the recipe with its open settings filled in."""
    config = _configure(recipe, corpus, roll_up)
    examples = Examples.choose(corpus, trained_heads(config))
    recipe = recipe.sized_for(examples.part("train").size, config.num_labels)
    return _create_model(recipe, config), examples, recipe


def _configure(recipe: Recipe, corpus: Corpus, roll_up: str | os.PathLike[str] | None) -> ArtFusionNetConfig:
    config = recipe.config(**label_settings(corpus))
    config.use_label_prior = bool(recipe.label_prior) and recipe.pretrained and has_text_tower(config)
    if roll_up is not None:
        if "style" in map(str.lower, corpus.labels):
            raise UserError("--roll-up adds an output called style, which is already a label.")
        config.roll_ups = {"style": read_roll_up(Path(roll_up), list(config.label2id))}
    return config


def _create_model(recipe: Recipe, config: ArtFusionNetConfig) -> ArtFusionNetForImageClassification:
    set_seed(recipe.seed)
    model_class = ArtFusionNetForImageClassification
    try:
        model = (model_class.from_backbones(config) if recipe.pretrained else model_class(config)).eval()
        with torch.no_grad():
            model(torch.zeros(1, 3, config.image_size, config.image_size))
    except (RuntimeError, ValueError, IndexError, AssertionError) as error:
        raise UserError(f"The recipe's model cannot be built: {error}") from error
    return model.to(processes.device())
