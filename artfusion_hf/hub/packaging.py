"""Turns a model folder from `train` into a built-in model, which holds only the weights trained here."""

import json
import shutil
from pathlib import Path

import pandas as pd
from huggingface_hub import ModelCard
from safetensors.torch import save_file

from ..errors import UserError
from ..inference.loading import TRAINED_WEIGHTS, load_model
from ..inference.provenance import RECIPE_FILE, RUN_FILE, SPLITS_FILE, read_run
from ..inference.trained_state import trained_state
from ..outputs import write_json
from .cards import model_card


def package_model(source: Path, target: Path, terms: str) -> ModelCard:
    """Writes the built-in model to `target`, and returns its card."""
    model, run = load_model(source), read_run(source)
    if run is None:
        raise UserError(f"{source} was not written by `artfusion train`.")
    if run["tuned_backbones"]:
        raise UserError("A built-in model cannot have tuned backbones, because the package does not hold them.")
    run["model"] = target.name
    target.mkdir(parents=True, exist_ok=True)
    save_file(trained_state(model), target / TRAINED_WEIGHTS)
    for name in ("config.json", "preprocessor_config.json", RECIPE_FILE):
        shutil.copyfile(source / name, target / name)
    write_json(target / RUN_FILE, run)
    # The digests let `evaluate` recognise training images. Their names belong to the corpus.
    splits = pd.read_csv(source / SPLITS_FILE, usecols=["digest", "split"], dtype=str)
    splits[splits["split"] != "test"].sort_values("digest").to_csv(target / SPLITS_FILE, index=False)
    return model_card(model.config, run, json.loads((source / "metrics.json").read_bytes()), terms)
