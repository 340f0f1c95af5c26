"""Scores a model on a corpus."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..data.corpus import Corpus
from ..data.labels import label_key, split_name
from ..data.loading import read_corpus
from ..data.options import CorpusOptions
from ..data.sources import Source, source_name
from ..errors import Skipped, UserError, announce
from ..inference.loading import ModelName, load_runtime, model_folder
from ..inference.provenance import read_run, seen_digests
from ..inference.runtime import Runtime
from ..models.image_sources import ImageReadError
from ..outputs import check_output, staged
from ..workers import progress
from .report import Scored, write_report


def evaluate(
    source: Source,
    output: str | os.PathLike[str],
    model: ModelName = "base",
    split: str | None = None,
    overwrite: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Writes a report to `output` and returns its metrics. `options` are those of `load_corpus`.

    With no `split`, scores the source's own test part or, if it has no splits, every image that is new to the model.
    """
    check_output(Path(output), overwrite, as_folder=True)
    folder, corpus_options = model_folder(model), CorpusOptions(**options)
    runtime, run = load_runtime(model), read_run(folder)
    corpus = read_corpus(source, corpus_options, fallback_label=run["label"] if run else None)
    label = corpus.require_label()
    names = [name for _, name in sorted(runtime.model.config.id2label.items())]

    copies_seen = corpus.rows["copy_group"][corpus.rows["digest"].isin(seen_digests(folder))]
    rows = corpus.rows.assign(leaked=corpus.rows["copy_group"].isin(copies_seen))
    uses_splits = corpus.has_given_splits or corpus_options.split_by or split not in (None, "all")
    if uses_splits:
        rows["leaked"] |= corpus.leaks()
        split = (split_name(split) or split) if split else corpus.scored_split()
    rows = _choose_rows(rows.dropna(subset=label), corpus, split)
    rows = _match_classes(rows, corpus, names)
    rows, probabilities = _score(runtime, rows, corpus)
    announce(corpus.skipped)

    context = {
        "model": Path(model).resolve().name,
        "data": source_name(source),
        "label": label,
        "split": split or "all that the model has not seen",
        "split_method": corpus.split_method if uses_splits else "none",
    }
    with staged(Path(output)) as scratch:
        return write_report(scratch, Scored(corpus, rows, probabilities, names, context), run)


def _choose_rows(rows: pd.DataFrame, corpus: Corpus, split: str | None) -> pd.DataFrame:
    if split is None:
        if len(rows) and rows["leaked"].all():
            raise UserError("The model was trained or tuned on all of these images. Pass --split all to score them.")
        rows = rows[~rows["leaked"]]
    elif split != "all":
        if split not in corpus.split_names():
            raise UserError(f"There is no split {split!r}. Choose from: {', '.join(corpus.split_names())}, all.")
        rows = rows[rows["split"] == split]
    if rows.empty:
        raise UserError(f"None of the images to score has a value for {corpus.label}.")
    return rows


def _match_classes(rows: pd.DataFrame, corpus: Corpus, names: list[str]) -> pd.DataFrame:
    """Matches by name, never by number. Rows of a class that the model lacks are skipped."""
    known = {label_key(name): index for index, name in enumerate(names)}
    labels = rows[corpus.label]
    class_ids = labels.map(label_key).map(known)
    if class_ids.isna().all():
        raise UserError(
            f"The model knows none of the classes in {corpus.label}: it has {', '.join(names[:3])} and so on, while "
            f"the data has {', '.join(labels.unique()[:3])}. Choose another --label or --model."
        )
    unknown = class_ids.isna()
    corpus.skipped += map(Skipped, rows["file"][unknown], "the model has no class " + labels[unknown])
    return rows.assign(class_id=class_ids)[~unknown]


def _score(runtime: Runtime, rows: pd.DataFrame, corpus: Corpus) -> tuple[pd.DataFrame, np.ndarray]:
    probabilities = np.full((len(rows), runtime.model.config.num_labels), np.nan, np.float32)
    for index, scores in enumerate(progress(runtime.stream_scores(rows["image"]), "Scoring", len(rows))):
        if isinstance(scores, ImageReadError):
            corpus.skipped.append(Skipped(rows["file"].iloc[index], str(scores)))
        else:
            probabilities[index] = scores.numpy()
    scored = ~np.isnan(probabilities[:, 0])
    return rows[scored], probabilities[scored]
