"""What a model folder records about its training: its recipe, its run, and each image's split."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

RECIPE_FILE = "recipe.yaml"
RUN_FILE = "run.json"
SPLITS_FILE = "splits.csv"
METRICS_FILE = "metrics.json"
RUN_FORMAT_VERSION = 1


def read_run(folder: Path) -> dict[str, Any] | None:
    return json.loads((folder / RUN_FILE).read_bytes()) if (folder / RUN_FILE).is_file() else None


def read_metrics(folder: Path) -> dict[str, Any] | None:
    return json.loads((folder / METRICS_FILE).read_bytes()) if (folder / METRICS_FILE).is_file() else None


def seen_digests(folder: Path, parts: Sequence[str] = ("train", "validation")) -> set[str]:
    """The digests of the images that the model was fitted to or tuned on."""
    if not (folder / SPLITS_FILE).is_file():
        return set()
    splits = pd.read_csv(folder / SPLITS_FILE, usecols=["digest", "split"], dtype=str)
    return set(splits["digest"][splits["split"].isin(parts)])
