"""Writes a model as others may have it: whole, with its card, and with nothing about its training images."""

import json
import os
import shutil
from pathlib import Path
from typing import Literal

import pandas as pd
import yaml

from ..auto import ArtFusionNetImageProcessor
from ..errors import UserError
from ..inference.loading import ModelName, load_model, model_folder
from ..inference.provenance import METRICS_FILE, RECIPE_FILE, RUN_FILE, SPLITS_FILE, read_metrics, read_run
from ..models.hub_files import without_paths
from ..outputs import check_output, staged, write_json
from .cards import CARD_FILE, CONFUSION_FILE, write_card
from .space import write_space


def export(
    model: ModelName,
    output: str | os.PathLike[str],
    format: Literal["onnx", "space"] | None = None,
    int8: bool = False,
    overwrite: bool = False,
) -> None:
    """With no `format`, writes the model folder that `push` uploads."""
    output, source = Path(output), model_folder(model)
    if int8 and format != "onnx":
        raise UserError("--int8 needs --format onnx.")
    if output.resolve() == source.resolve():
        raise UserError("--output is the model's own folder, whose training records would be lost. Choose another.")
    check_output(output, overwrite, as_folder=True)
    with staged(output) as folder:
        if format == "onnx":
            from .onnx_export import export_onnx

            export_onnx(source, folder, int8)
        elif format == "space":
            write_space(folder)
            if model != "base":
                _write_model(source, folder / "model")
        else:
            _write_model(source, folder)


def _write_model(source: Path, folder: Path) -> None:
    """Saving anew writes our own code, never the source's, and copies only the files named here."""
    network = load_model(source)
    network.save_pretrained(folder)
    ArtFusionNetImageProcessor.from_pretrained(source).save_pretrained(folder)
    (folder / ".gitignore").unlink()  # It would hold back the public records.
    copy_public_records(source, folder)
    if (source / CARD_FILE).is_file():  # Its owner may have added to it.
        for name in filter(lambda name: (source / name).is_file(), (CARD_FILE, CONFUSION_FILE)):
            shutil.copyfile(source / name, folder / name)
    else:
        write_card(folder / CARD_FILE, network.config, read_run(folder), read_metrics(folder))


def copy_public_records(source: Path, target: Path) -> None:
    """The run, the recipe, the scores and the digests by which `evaluate` knows a training image, without any name."""
    if run := read_run(source):
        write_json(target / RUN_FILE, without_paths(run))
    if metrics := read_metrics(source):
        (target / METRICS_FILE).write_text(json.dumps(metrics | {"skipped": []}), encoding="utf-8")
    if (source / RECIPE_FILE).is_file():
        recipe = without_paths(yaml.safe_load((source / RECIPE_FILE).read_bytes()))
        (target / RECIPE_FILE).write_text(yaml.safe_dump(recipe, sort_keys=False), encoding="utf-8")
    if (source / SPLITS_FILE).is_file():
        splits = pd.read_csv(source / SPLITS_FILE, usecols=["digest", "split"], dtype=str)
        splits[splits["split"] != "test"].sort_values("digest").to_csv(target / SPLITS_FILE, index=False)
