"""Which rows a variant learns from, and which it is scored on. One protocol here leaks on purpose."""

from dataclasses import replace
from operator import methodcaller

import numpy as np
import pandas as pd
from PIL import Image

from ..data.columns import ARTIST, LABEL, find_column, usual_columns
from ..data.corpus import Corpus
from ..data.labels import holds_lists, truth_table, unify_lists
from ..data.sources import source_name
from ..data.splits import SHARES, assign_splits, related_groups
from ..errors import UserError
from ..training.examples import Examples
from ..training.unlabelled import unlabelled_rows
from .damage import altered
from .definition import Variant

GROUP = "bootstrap_group"
_COPIES = [
    Image.Transpose.FLIP_LEFT_RIGHT,
    Image.Transpose.FLIP_TOP_BOTTOM,
    Image.Transpose.ROTATE_90,
    Image.Transpose.ROTATE_180,
    Image.Transpose.ROTATE_270,
]


def arrange(corpus: Corpus, variant: Variant) -> Corpus:
    """Splits as the variant's protocol says. The split does not follow the seed, so that runs can be paired."""
    artists = related_groups(*(corpus.rows[column] for column in corpus.group_columns))
    rows = corpus.rows.assign(**{GROUP: artists})
    if variant.protocol == "artist" and len(corpus.group_columns) == 1:
        raise UserError("The data names no artists to keep apart. Name their column with --artist-column.")
    if variant.protocol in ("artist", "image"):  # Even a sound given split is replaced, so that the shares are equal.
        rows = _split(rows, corpus, GROUP if variant.protocol == "artist" else "copy_group")

    if variant.protocol == "augment-then-split":
        rows = _split(_with_copies(rows, rows, variant.copies), corpus, None)
    elif variant.copies:
        rows = _with_copies(rows, rows[rows["split"] == "train"], variant.copies)
    return replace(corpus, rows=rows, skipped=[])


def scored_rows(examples: Examples, variant: Variant, split: str, limit: int | None) -> Examples:
    part = _other_collection(examples, variant.test_on) if variant.test_on else examples.part(split, examples.heads[0])
    if not part.size:
        raise UserError(f"There are no labelled {split} rows to score.")
    if limit:
        part = part.where(
            part.rows["digest"].rank(method="first").to_numpy() <= limit
        )  # A digest is as good as random.
    return replace(part, rows=altered(part.rows, variant.damage)) if variant.damage else part


def overlap(examples: Examples, scored: Examples) -> dict[str, float]:
    """The shares of the scored rows whose artist, and whose very painting, is among the training rows."""
    train = examples.part("train").rows
    # Not by `GROUP`, in which one shared picture joins all the works of two artists.
    columns = scored.rows.columns.intersection(examples.corpus.group_columns)
    seen = pd.DataFrame({column: scored.rows[column].isin(train[column].dropna()) for column in columns})
    return {"artist_seen": float(seen.any(axis=1).mean()), "painting_seen": float(seen["copy_group"].mean())}


def _split(rows: pd.DataFrame, corpus: Corpus, together: str | None) -> pd.DataFrame:
    rows = rows.sort_values("digest")
    groups = related_groups(rows[together]) if together else np.arange(len(rows))
    return rows.assign(split=assign_splits(rows[corpus.label], groups, SHARES, seed=0))


def _with_copies(rows: pd.DataFrame, originals: pd.DataFrame, count: int) -> pd.DataFrame:
    copies = (altered(originals, methodcaller("transpose", turn)) for turn in _COPIES[:count])
    return pd.concat([rows, *copies], ignore_index=True)


def _other_collection(examples: Examples, source: str) -> Examples:
    """Its rows that have one class, which the model knows, and no picture or artist that the model has met."""
    corpus, head = examples.corpus, examples.heads[0]
    met = corpus.rows[corpus.rows["split"].isin({"train", "validation"})]
    rows = unlabelled_rows(replace(corpus, rows=met.assign(split="met"), skipped=[]), source).dropna(axis=1, how="all")
    if rows.empty:
        raise UserError(f"The model has met every artist or picture of {source_name(source)}.")
    labels = rows[find_column(rows, LABEL, "--label", head.name)]
    if isinstance(labels.dropna().iloc[0], str) and holds_lists(labels):
        labels = unify_lists(labels)
    truth = truth_table(labels, head.classes)
    kept = truth.any(axis=1) & (labels.map(lambda names: len(names) if isinstance(names, tuple) else 1) == 1).to_numpy()
    if not kept.any():
        raise UserError(f"No new image of {source_name(source)} has a {head.name} that the model knows.")
    related = ["copy_group", *usual_columns(rows, ARTIST)[:1] * (len(corpus.group_columns) > 1)]
    groups = -1 - related_groups(*(rows[column] for column in related))  # Apart from the numbers of our own.
    return Examples(corpus, [head], rows.assign(**{GROUP: groups, "copy_group": groups}), truth).where(kept)
