"""Chooses the rows of a corpus that training uses, and their class numbers and weights."""

import pandas as pd
from datasets import Dataset, DatasetDict

from ..data.corpus import Corpus
from ..errors import Skipped, UserError, logger
from .recipe import Recipe

MAX_CLASSES = 5000


def choose_examples(corpus: Corpus) -> tuple[pd.DataFrame, list[str]]:
    """Returns the labelled rows, with a `class_id`, and the classes: those that have training rows."""
    label = corpus.require_label()
    rows = corpus.rows.dropna(subset=label)
    if unlabelled := len(corpus.rows) - len(rows):
        logger.warning("%d images have no %s and are not used", unlabelled, label)
    trained = set(rows[label][rows["split"] == "train"])
    names = [name for name in corpus.classes.get(label, []) if name in trained]
    if not 2 <= len(names) <= MAX_CLASSES:
        raise UserError(
            f"Training needs 2 to {MAX_CLASSES:,} classes, but the train split has {len(names)} in {label}."
        )
    known = rows[label].isin(trained)
    corpus.skipped += map(Skipped, rows["file"][~known], "no training image has the class " + rows[label][~known])
    rows = rows[known & rows["split"].isin({"train", "validation", corpus.scored_split()})]
    if not (rows["split"] == "validation").any():
        raise UserError(
            "No labelled image is left for validation. Some class needs a second image, by another artist if artists "
            "are known. To let an artist appear on both sides, pass --split-by image."
        )
    if unscored := trained - set(rows[label][rows["split"] != "train"]):
        logger.warning("Too few artists or images to hold any out, so not scored: %s", ", ".join(sorted(unscored)))
    return rows.assign(class_id=rows[label].map({name: index for index, name in enumerate(names)})), names


def to_datasets(rows: pd.DataFrame, corpus: Corpus, recipe: Recipe) -> DatasetDict:
    """A prolific artist's training rows count for less, so that the model learns the class and not the artist."""
    datasets = DatasetDict()
    for split, part in rows.groupby("split"):
        weights = pd.Series(1.0, part.index)
        if split == "train" and corpus.artist in corpus.group_columns:
            works = part.groupby([corpus.artist, "class_id"])["class_id"].transform("size")
            weights = works.fillna(works.median() if works.notna().any() else 1) ** -recipe.artist_balance
        if split == "train":
            weights *= part.groupby("class_id")["class_id"].transform("size") ** -recipe.class_balance
        columns = {"digest": part["digest"], "labels": part["class_id"], "weights": weights / weights.mean()}
        datasets[split] = Dataset.from_dict({name: values.tolist() for name, values in columns.items()})
    return datasets
