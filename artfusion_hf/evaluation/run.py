"""Scores a model on a corpus."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from ..data.corpus import Corpus
from ..data.labels import split_name, truth_table
from ..data.loading import read_corpus
from ..data.options import CorpusOptions
from ..data.sources import Source, source_name
from ..errors import Skipped, UserError, announce
from ..inference.loading import ModelName
from ..inference.predictor import Predictor
from ..inference.provenance import read_run, seen_digests
from ..models.heads import Head
from ..models.image_sources import ImageReadError
from ..outputs import check_output, staged
from ..workers import progress
from .report import Scored, write_reports
from .scoring import score_labels


def evaluate(
    source: Source,
    output: str | os.PathLike[str],
    model: ModelName | Sequence[ModelName] = "base",
    split: str | None = None,
    overwrite: bool = False,
    tta: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Writes a report to `output` and returns its metrics. `options` are those of `load_corpus`.

    With no `split`, scores the source's own test part or, if it has no splits, every image that is new to the model.
    """
    check_output(Path(output), overwrite, as_folder=True)
    predictor, corpus_options = Predictor(model, tta), CorpusOptions(**options)
    folders = predictor.folders
    text_columns = predictor.text_columns(wanted=bool(corpus_options.texts))
    corpus = read_corpus(source, corpus_options, predictor.heads[0].name, text_columns)
    corpus.require_label()
    heads = {column: _choose_head(predictor.heads, corpus, column) for column in corpus.labels}

    seen = set().union(*map(seen_digests, folders))
    copies_seen = corpus.rows["copy_group"][corpus.rows["digest"].isin(seen)]
    rows = corpus.rows.assign(leaked=corpus.rows["copy_group"].isin(copies_seen))
    uses_splits = corpus.has_given_splits or corpus_options.split_by or split not in (None, "all")
    if uses_splits:
        rows["leaked"] |= corpus.leaks()
        split = (split_name(split) or split) if split else corpus.scored_split()
    labels = _score(predictor, _drop_unknown(_choose_rows(rows, corpus, split), corpus, heads), corpus, heads)
    announce(corpus.skipped)

    context = {
        "model": " + ".join(Path(name).resolve().name for name in predictor.models) + " with TTA" * tta,
        "data": source_name(source),
        "split": split or "all that the model has not seen",
        "split_method": corpus.split_method if uses_splits else "none",
    }
    run, only_model = (read_run(folders[0]), folders[0]) if len(folders) == 1 else (None, None)
    with staged(Path(output)) as scratch:
        return write_reports(scratch, labels, context, run, only_model)


def _choose_rows(rows: pd.DataFrame, corpus: Corpus, split: str | None) -> pd.DataFrame:
    if split is None:
        if rows["leaked"].all():
            raise UserError("The model was trained or tuned on all of these images. Pass --split all to score them.")
        rows = rows[~rows["leaked"]]
    elif split != "all":
        if split not in corpus.split_names():
            raise UserError(f"There is no split {split!r}. Choose from: {', '.join(corpus.split_names())}, all.")
        rows = rows[rows["split"] == split]
    return rows


def _choose_head(heads: list[Head], corpus: Corpus, column: str) -> Head:
    """The head that knows the most of the column's classes."""
    classes = pd.Series(corpus.classes.get(column, []), dtype=object)
    head = max(heads, key=lambda head: truth_table(classes, head.classes).sum())
    if not truth_table(classes, head.classes).any():
        raise UserError(
            f"The model knows none of the classes in {column}: it has {', '.join(head.classes[:3])} and so on, while "
            f"the data has {', '.join(classes[:3]) or 'none'}. Choose another --label or --model."
        )
    return head


def _drop_unknown(rows: pd.DataFrame, corpus: Corpus, heads: dict[str, Head]) -> pd.DataFrame:
    """Keeps the rows that some head can be scored on. A class that the model lacks is named, not dropped silently."""
    useful = np.zeros(len(rows), bool)
    for column, head in heads.items():
        known = truth_table(rows[column], head.classes).any(axis=1)
        if not known.any():
            raise UserError(f"None of the images to score has a class of {column} that the model knows.")
        for file, value in rows[["file", column]][~known].dropna().to_numpy():
            name = value if isinstance(value, str) else " or ".join(value)
            corpus.skipped.append(Skipped(file, f"the model has no class {name}"))
        useful |= known
    return rows[useful]


def _score(predictor: Predictor, rows: pd.DataFrame, corpus: Corpus, heads: dict[str, Head]) -> list[Scored]:
    tables = {head.name: torch.full((len(rows), len(head.classes)), torch.nan) for head in predictor.heads}
    pictured = np.flatnonzero(rows["image"].notna())
    results = progress(predictor.stream(list(rows["image"].dropna())), "Scoring", len(pictured))
    for index, scores in zip(pictured, results, strict=True):
        if isinstance(scores, ImageReadError):
            corpus.skipped.append(Skipped(rows["file"].iloc[index], str(scores)))
        else:
            for name, table in tables.items():
                table[index] = scores[name]
    return score_labels(predictor.config, corpus, rows, heads, tables, predictor.reader)
