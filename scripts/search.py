"""Compares changes to a plain recipe on validation rows. It never scores a test row."""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.metrics import f1_score

from artfusion_hf.data.loading import read_corpus
from artfusion_hf.data.options import CorpusOptions
from artfusion_hf.training.fitting import Fitting
from artfusion_hf.training.preparation import prepare
from artfusion_hf.training.recipe import Recipe

PLAIN: dict[str, Any] = {"contrastive": 0}
VARIANTS: dict[str, dict[str, Any]] = {
    "plain": {},
    "seed-1": {"seed": 1},
    "seed-2": {"seed": 2},
    "no-label-prior": {"label_prior": 0},
    "no-artist-balance": {"artist_balance": 0},
    "no-class-balance": {"class_balance": 0},
    "no-genre": {"extra_label_weight": 0},
    "contrastive": {"contrastive": 0.2},
    "contrastive-no-artist-balance": {"contrastive": 0.2, "artist_balance": 0},
    "contrastive-wide": {"contrastive": 0.2, "model": {"hidden_size": 256}},
    "mixup": {"mixup": 0.4},
    "many-shot": {"few_shot": False},
    "mirrored-views": {"cached_views": 2},
    "low-rank": {"recipe": "low-rank", "epochs": 1},
}
SEEDS = ("plain", "seed-1", "seed-2")


def print_row(name: str, probabilities: np.ndarray, labels: np.ndarray, seconds: float) -> None:
    predicted, loss = probabilities.argmax(axis=1), -np.log(probabilities[range(len(labels)), labels]).mean()
    macro_f1 = f1_score(labels, predicted, labels=np.unique(labels), average="macro")
    cells = f"{100 * (predicted == labels).mean():.1f} | {100 * macro_f1:.1f} | {loss:.3f} | {seconds:.0f}"
    print(f"| {name} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("variants", nargs="+", choices=list(VARIANTS))
    parser.add_argument("--label", action="append")
    arguments = parser.parse_args()
    corpus = read_corpus(arguments.data, CorpusOptions(arguments.label))
    print("| variant | accuracy | macro-F1 | loss | seconds |")
    results, seconds = {}, {}
    for name in arguments.variants:
        started = time.monotonic()
        model, examples, recipe = prepare(corpus, Recipe.load(**PLAIN | VARIANTS[name]))
        head = examples.heads[0]
        validation = examples.part("validation", head)
        labels = validation.truth[:, head.span].argmax(axis=1)
        with TemporaryDirectory() as work:
            fitting = Fitting(model, examples, Path(work), Path(work))
            fitting.run(recipe)
            results[name] = fitting.logits(validation.rows)[:, head.span].softmax(dim=1).numpy()
        seconds[name] = time.monotonic() - started
        print_row(name, results[name], labels, seconds[name])
    if set(SEEDS) <= set(results):
        mean = np.mean([results[name] for name in SEEDS], axis=0)
        print_row("mean of three heads", mean, labels, sum(seconds[name] for name in SEEDS))


if __name__ == "__main__":
    main()
