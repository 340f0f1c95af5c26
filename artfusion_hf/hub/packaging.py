"""Turns a model folder from `train` or `distill` into a built-in model."""

import shutil
from pathlib import Path

from safetensors.torch import save_file

from ..errors import UserError
from ..inference.loading import TRAINED_WEIGHTS, load_model
from ..inference.provenance import RUN_FILE, read_metrics, read_run
from ..inference.trained_state import trained_state
from ..outputs import write_json
from .cards import write_card
from .export import copy_public_records

MAX_WEIGHT_BYTES = 20 * 10**6


def package_model(source: Path, target: Path, card: Path) -> None:
    """Frozen backbones are left out, and come from the Hub on first use."""
    model, run = load_model(source), read_run(source)
    if run is None:
        raise UserError(f"{source} was not written by `artfusion train`.")
    state = model.state_dict() if run["tuned_backbones"] else trained_state(model)
    if sum(tensor.nbytes for tensor in state.values()) > MAX_WEIGHT_BYTES:
        raise UserError(f"A built-in model may hold {MAX_WEIGHT_BYTES / 1e6:g} MB of weights.")
    target.mkdir(parents=True, exist_ok=True)
    weights = target / ("model.safetensors" if run["tuned_backbones"] else TRAINED_WEIGHTS)
    save_file({name: tensor.contiguous() for name, tensor in state.items()}, weights, {"format": "pt"})
    for name in ("config.json", "preprocessor_config.json"):
        shutil.copyfile(source / name, target / name)
    copy_public_records(source, target)
    write_json(target / RUN_FILE, run | {"model": target.name})
    write_card(card, model.config, read_run(target), read_metrics(target), built_in=target.name)
