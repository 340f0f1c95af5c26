"""What is kept of a finished run: its answers, from which every table can be made again."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ..data.cache import write_whole
from ..evaluation.scores import Scorer

FORMAT_VERSION = 1
_ARRAYS = ("probabilities", "truth", "groups")


@dataclass
class Outcome:
    """`truth` is each scored row's class, and `groups` numbers its artist. `facts` tell of the fitting and the cost."""

    probabilities: np.ndarray
    truth: np.ndarray
    groups: np.ndarray
    facts: dict[str, Any]

    def save(self, path: Path) -> None:
        arrays = {name: np.ascontiguousarray(getattr(self, name)) for name in _ARRAYS}
        write_whole(path, save(arrays, {"format_version": str(FORMAT_VERSION), "facts": json.dumps(self.facts)}))

    @classmethod
    def load(cls, path: Path) -> Self | None:
        """A file that is missing or cut short means that the run is still to do."""
        try:
            with safe_open(path, "numpy") as file:
                probabilities, truth, groups = map(file.get_tensor, _ARRAYS)
                return cls(probabilities, truth, groups, json.loads(file.metadata()["facts"]))
        except (FileNotFoundError, SafetensorError):
            return None


def measures(probabilities: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    overall, _ = Scorer(probabilities.astype(float), truth)(np.ones(len(truth)))
    loss = -np.log(probabilities[np.arange(len(truth)), truth].clip(1e-7)).mean()
    return {"accuracy": overall["accuracy"], "macro_f1": overall["macro_f1"]} | overall | {"loss": float(loss)}
