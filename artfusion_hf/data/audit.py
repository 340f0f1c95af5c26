"""What is wrong with a corpus, before any time is spent training on it."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from .corpus import Corpus
from .loading import read_corpus
from .options import CorpusOptions
from .sources import Source


def audit(source: Source, label: str | None = None, **options: Any) -> dict[str, Any]:
    """Lists broken files, duplicates, conflicting labels, leaks between splits and class balance."""
    corpus = read_corpus(source, CorpusOptions(label, **options))
    rows = corpus.rows
    copies = rows[rows.duplicated("copy_group", keep=False)]
    return {
        "num_images": len(rows),
        "label": corpus.label,
        "artist_column": corpus.artist,
        "split_method": corpus.split_method,
        "splits": {split: int((rows["split"] == split).sum()) for split in corpus.split_names()},
        "broken": [asdict(item) for item in corpus.skipped],
        "unlisted": corpus.unlisted,
        "unlabelled": list(rows["file"][rows[corpus.label].isna()]) if corpus.label else [],
        "duplicates": [
            {"files": files, "identical": len(set(digests)) == 1}
            for files, digests in _lists(copies, "copy_group", "file", "digest")
        ],
        "conflicting_labels": _disagreements(copies, corpus.label, "labels") if corpus.label else [],
        "leaks": {
            "num_images": int(corpus.leaks().sum()),
            "artists": _leaking_artists(corpus),
            "duplicates": _disagreements(copies, "split", "splits"),
        },
        "class_balance": _class_balance(corpus),
    }


def _lists(rows: pd.DataFrame, key: str, *columns: str) -> list[list[list[str]]]:
    """For each value of `key`, its rows' values in each of `columns`."""
    arrays = [rows[column].to_numpy() for column in columns]
    return [[list(array[members]) for array in arrays] for members in rows.groupby(key, sort=False).indices.values()]


def _disagreements(copies: pd.DataFrame, column: str, name: str) -> list[dict[str, list[str]]]:
    groups = _lists(copies.dropna(subset=column), "copy_group", "file", column)
    return [{"files": files, name: values} for files, values in groups if len(set(values)) > 1]


def _leaking_artists(corpus: Corpus) -> list[dict[str, Any]]:
    if corpus.artist is None or corpus.artist not in corpus.group_columns:
        return []
    groups = _lists(corpus.rows, corpus.artist, corpus.artist, "split")
    return [{"artist": names[0], "splits": sorted(set(splits))} for names, splits in groups if len(set(splits)) > 1]


def _class_balance(corpus: Corpus) -> dict[str, dict[str, int]]:
    if corpus.label not in corpus.classes:
        return {}
    rows = corpus.rows.explode(corpus.label, ignore_index=True)
    counts = pd.crosstab(rows[corpus.label], rows["split"])
    counts = counts.reindex(corpus.classes[corpus.label], columns=corpus.split_names(), fill_value=0)
    if corpus.artist:
        counts["artists"] = rows.groupby(corpus.label)[corpus.artist].nunique()
    return counts.to_dict("index")
