"""The rows of a corpus that training uses, with their classes and weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from datasets import Dataset

from ..data.corpus import Corpus
from ..data.labels import truth_table
from ..errors import Skipped, UserError, logger
from ..models.heads import MULTI_LABEL, Head
from .recipe import Recipe

MAX_CLASSES = 5000


def label_settings(corpus: Corpus) -> dict[str, Any]:
    """The config's fields for the corpus's labels. A head's classes are those that have training rows."""
    first, *others = corpus.require_label(), *corpus.labels[1:]
    classes = {}
    for label in corpus.labels:
        trained = set(corpus.rows[label][corpus.rows["split"] == "train"].explode())
        classes[label] = [name for name in corpus.classes.get(label, []) if name in trained]
        if not 2 <= (count := len(classes[label])) <= MAX_CLASSES:
            raise UserError(f"Training needs 2 to {MAX_CLASSES:,} classes, but the train split has {count} in {label}.")
    return {
        "label_name": first,
        "id2label": dict(enumerate(classes[first])),
        "label2id": {name: index for index, name in enumerate(classes[first])},
        "problem_type": MULTI_LABEL if corpus.is_multi_label(first) else None,
        "extra_labels": [[label, classes[label]] for label in others],
        "multi_label": list(filter(corpus.is_multi_label, corpus.labels)),
    }


@dataclass
class Examples:
    """`truth` marks each row's classes among those of all the heads."""

    corpus: Corpus
    heads: list[Head]
    rows: pd.DataFrame
    truth: np.ndarray

    @classmethod
    def choose(cls, corpus: Corpus, heads: list[Head]) -> "Examples":
        """Keeps the rows with at least one label, and names what cannot be used or scored."""
        rows = corpus.rows[corpus.rows["split"].isin({"train", "validation", corpus.scored_split()})]
        if unlabelled := rows[corpus.labels].isna().all(axis=1).sum():
            logger.warning("%d images have no %s", unlabelled, " or ".join(corpus.labels))
        truth = np.concatenate([truth_table(rows[head.name], head.classes) for head in heads], axis=1)
        for head in heads:
            for file, value in rows[["file", head.name]][~truth[:, head.span].any(axis=1)].dropna().to_numpy():
                corpus.skipped.append(Skipped(file, f"no training image has the {head.name} {value}"))
        examples = cls(corpus, heads, rows[truth.any(axis=1)], truth[truth.any(axis=1)])
        if not examples.part("validation", heads[0]).size:
            raise UserError(
                "No labelled image is left for validation. Some class needs a second image, by another artist if "
                "artists are known. To let an artist appear on both sides, pass --split-by image."
            )
        held_out = truth[rows["split"] != "train", heads[0].span].any(axis=0)
        if unscored := [heads[0].classes[index] for index in np.flatnonzero(~held_out)]:
            logger.warning("Too few artists or images to hold any out, so not scored: %s", ", ".join(unscored))
        return examples

    def part(self, split: str, head: Head | None = None) -> "Examples":
        """The rows of a split, or only those of them that have the head's label."""
        kept = (self.rows["split"] == split).to_numpy()
        return self.where(kept if head is None else kept & self.truth[:, head.span].any(axis=1))

    def where(self, kept: np.ndarray) -> "Examples":
        return Examples(self.corpus, self.heads, self.rows[kept], self.truth[kept])

    def having(self, column: str, what: str) -> "Examples":
        """The rows that one branch of a text-image model can learn from."""
        examples = self.where(self.rows[column].notna().to_numpy())
        for split in ("train", "validation"):
            if not examples.part(split, self.heads[0]).size:
                raise UserError(f"No labelled row of the {split} part has {what}.")
        return examples

    @property
    def counts(self) -> np.ndarray:
        """The rows of each class, but at least one: a branch may have met none."""
        return self.truth.sum(axis=0).clip(1)

    @property
    def size(self) -> int:
        return len(self.rows)

    def row_weights(self, recipe: Recipe) -> np.ndarray:
        """A prolific artist's rows count for less, so that the model learns the class and not the artist."""
        if self.corpus.artist not in self.corpus.group_columns:
            return np.ones(self.size)
        classes = self.truth[:, self.heads[0].span].argmax(axis=1)
        works = self.rows.groupby([self.corpus.artist, classes])["digest"].transform("size")
        weights = works.fillna(works.median() if works.notna().any() else 1).to_numpy(float) ** -recipe.artist_balance
        return weights / weights.mean()

    def class_weights(self, recipe: Recipe) -> torch.Tensor:
        """Rare classes count for more. Each head's weights average one over the rows that have its label."""
        rows, classes = self.truth.nonzero()
        counts, mass = self.counts, np.bincount(classes, self.row_weights(recipe)[rows], self.truth.shape[1]).clip(1e-6)
        weights = counts**-recipe.class_balance
        for head in self.heads:
            weights[head.span] *= counts[head.span].sum() / (weights[head.span] @ mass[head.span])
        return torch.tensor(weights, dtype=torch.float32)

    def to_dataset(self, recipe: Recipe | None = None) -> Dataset:
        """With a recipe, the rows are for training."""
        columns = {"classes": [np.flatnonzero(row).tolist() for row in self.truth]}
        if recipe is not None:
            first = self.truth[:, self.heads[0].span]
            counts = first.sum(axis=0)
            class_sizes = np.array([counts[row].min(initial=counts.max()) for row in first], float)
            columns |= {"weight": self.row_weights(recipe).tolist()}
            columns |= {"chance": (class_sizes**-recipe.balanced_sampling).tolist()}
        return image_dataset(self.rows, is_training=recipe is not None, **columns)


def image_dataset(rows: pd.DataFrame, is_training: bool, **columns: list[Any]) -> Dataset:
    constants = {"classes": [], "weight": 1.0, "chance": 1.0, "is_training": is_training}
    defaults = {name: [value] * len(rows) for name, value in constants.items()}
    return Dataset.from_dict({"image": list(rows["image"]), "digest": list(rows["digest"]), **defaults, **columns})
