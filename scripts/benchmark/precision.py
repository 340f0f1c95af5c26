"""What int8 costs `base` in accuracy: `python -m scripts.benchmark.precision DATA`."""

import argparse
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from artfusion_hf.explain.faithfulness import mean_with_interval
from artfusion_hf.inference.loading import load_runtime

from .ours import cached_scores
from .rows import AVX2


def expected_loss(usual: np.ndarray, changed: np.ndarray) -> float:
    """The accuracy that changed answers lose if the usual, calibrated probabilities are right.

    It needs no labels, and is far steadier than a count of the few answers that change.
    """
    return float((usual.max(axis=1) - usual[np.arange(len(usual)), changed.argmax(axis=1)]).mean())


def _scores(files: list[str]) -> pd.DataFrame:
    runtime, _ = load_runtime("base")
    return pd.DataFrame(cached_scores(runtime, files).numpy()).rename(columns=runtime.model.config.id2label)


def scores_with(environment: dict[str, str], files: list[str]) -> pd.DataFrame:
    """The libraries read their variables once, so each setting needs a process."""
    with patch.dict(os.environ, environment), ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_scores, files).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds wikiart27/")
    parser.add_argument("--split", nargs="+", default=["validation", "test"])
    arguments = parser.parse_args()
    rows = pd.read_csv(arguments.data / "wikiart27/metadata.csv").query("split in @arguments.split")
    files, styles = [str(arguments.data / "wikiart27" / name) for name in rows["file_name"]], rows["style"].to_numpy()
    usual = scores_with({"ARTFUSION_PRECISION": "bfloat16"}, files)
    was_right = usual.idxmax(axis=1).to_numpy() == styles
    print(f"{len(rows)} rows. bfloat16: accuracy {was_right.mean():.1%}")
    for name, environment in {"int8": {}, "int8, AVX2": AVX2}.items():
        scores = scores_with(environment, files)
        is_right = scores.idxmax(axis=1).to_numpy() == styles
        change = mean_with_interval(100.0 * is_right - 100.0 * was_right, rows["artist"].to_numpy())
        print(
            f"{name}: accuracy {is_right.mean():.1%}, change {change['mean']:.2f} {np.round(change['interval'], 2)}, "
            f"same label {(scores.idxmax(axis=1) == usual.idxmax(axis=1)).mean():.1%}, "
            f"expected loss {100 * expected_loss(usual.to_numpy(), scores.to_numpy()):.2f} points",
            flush=True,
        )


if __name__ == "__main__":
    main()
