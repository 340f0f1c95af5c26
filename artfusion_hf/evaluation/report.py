"""Writes `metrics.json`, `predictions.csv` and `report.html` for a set of scored rows."""

import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from ..data.corpus import Corpus
from ..data.labels import truth_table
from ..data.splits import related_groups
from ..models.heads import Head
from ..outputs import open_text, write_csv, write_json
from . import plots
from .gallery import error_gallery
from .metrics import PaintingMetrics

MEASURES = {
    "accuracy": "Accuracy",
    "top3_accuracy": "Top-3 accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "macro_precision": "Macro precision",
    "macro_recall": "Macro recall",
    "macro_f1": "Macro F1",
    "roc_auc": "ROC-AUC",
    "cohen_kappa": "Cohen's kappa",
    "ece": "Calibration error",
}


@dataclass
class Scored:
    """Some rows of a corpus, which gain `leaked`, with their true classes and one head's answers."""

    corpus: Corpus
    column: str
    head: Head
    rows: pd.DataFrame
    truth: np.ndarray  # (rows, classes) of booleans.
    probabilities: np.ndarray
    text: dict[str, Any] | None = None  # What a text-image model's text added or gave away.
    plausible: dict[str, float] | None = None

    @classmethod
    def matching(cls, corpus: Corpus, column: str, head: Head, rows: pd.DataFrame, probabilities: np.ndarray) -> Self:
        """Keeps the rows that have an answer, and a class of the head's."""
        truth = truth_table(rows[column], head.classes)
        kept = truth.any(axis=1) & ~np.isnan(probabilities[:, 0])
        return cls(corpus, column, head, rows[kept], truth[kept], probabilities[kept])

    @property
    def is_multi_label(self) -> bool:
        return self.head.is_multi_label or self.corpus.is_multi_label(self.column)


def write_reports(
    folder: Path, labels: list[Scored], context: dict[str, Any], run: dict[str, Any] | None, model: Any = None
) -> dict[str, Any]:
    """Returns the first label's metrics. The files of the others have the label in their names.

    `context` names the model, the data and the split. `run` is the model's record of its training, if it has one.
    Given the `model`, or its name, the first label's report shows where it looked when it was wrong.
    """
    others = {}
    for number, scored in enumerate(labels[1:], start=2):
        suffix = "_" + re.sub(r"\W", "-", scored.column.lower())
        suffix += str(number) * (folder / f"metrics{suffix}.json").exists()
        metrics = _write_report(folder, suffix, scored, context, None, None)
        others[scored.column] = {name: metrics[name] for name in (*MEASURES, "num_examples")}
    return _write_report(folder, "", labels[0], context | {"other_labels": others}, run, model)


def _write_report(
    folder: Path, suffix: str, scored: Scored, context: dict[str, Any], run: dict[str, Any] | None, model: Any
) -> dict[str, Any]:
    clean = ~scored.rows["leaked"].to_numpy(bool)
    metrics = _measure(scored, np.ones_like(clean)) | context | {"label": scored.column}
    metrics["multi_label"] = scored.is_multi_label
    metrics["interval_unit"] = "artist" if len(scored.corpus.group_columns) > 1 else "image"
    metrics["num_leaked"] = int((~clean).sum())
    metrics |= {"clean": None, "text": scored.text, "plausible": scored.plausible}
    if clean.any() and not clean.all():
        on_clean_rows = _measure(scored, clean)
        metrics["clean"] = {name: on_clean_rows[name] for name in (*MEASURES, "num_examples", "intervals")}
    metrics["num_unlabelled"] = int(scored.corpus.rows[scored.column].isna().sum())
    metrics["num_unlisted"] = len(scored.corpus.unlisted)
    metrics["num_skipped"] = len(scored.corpus.skipped)
    metrics["skipped"] = [asdict(item) for item in scored.corpus.skipped]
    write_json(folder / f"metrics{suffix}.json", metrics)
    _write_predictions(folder / f"predictions{suffix}.csv", scored)
    (folder / f"report{suffix}.html").write_text(_render(metrics, scored, run, model), encoding="utf-8")
    return metrics


def _measure(scored: Scored, chosen: np.ndarray) -> dict[str, Any]:
    rows = scored.rows[chosen]
    return PaintingMetrics(scored.is_multi_label).compute(
        predictions=scored.probabilities[chosen],
        references=scored.truth[chosen] if scored.is_multi_label else scored.truth[chosen].argmax(axis=1),
        names=scored.head.classes,
        groups=related_groups(*(rows[column] for column in scored.corpus.group_columns)),
    )


def _write_predictions(path: Path, scored: Scored) -> None:
    names, rows = np.array(scored.head.classes, dtype=object), scored.rows
    ranking = np.argsort(-scored.probabilities, axis=1, kind="stable")
    columns = {
        "file": rows["file"],
        "label": ["; ".join(names[row]) for row in scored.truth],
        "prediction": names[ranking[:, 0]],
        "score": scored.probabilities.max(axis=1).astype(float).round(6),
        "correct": scored.truth[np.arange(len(rows)), ranking[:, 0]],
        **{f"prediction_{rank + 1}": names[ranking[:, rank]] for rank in range(1, min(3, len(names)))},
        "leaked": rows["leaked"],
    }
    with open_text(path) as stream:
        write_csv(stream, [columns, *zip(*columns.values(), strict=True)])


def _render(metrics: dict[str, Any], scored: Scored, run: dict[str, Any] | None, model: Any) -> str:
    rows, head = scored.rows, scored.head
    mistakes = rows["image"], rows["file"], scored.truth, scored.probabilities, head.classes, head.name
    environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    environment.filters["label"] = plots.display_label
    return environment.get_template("report.html.jinja").render(
        metrics=metrics,
        measures=MEASURES,
        gallery=model and error_gallery(model, *mistakes),
        max_classes=plots.MAX_CLASSES,
        confusion=plots.confusion_plot(np.array(metrics["confusion_matrix"]), scored.head.classes),
        curves=plots.precision_recall_plot(scored.probabilities, scored.truth, scored.head.classes),
        losses=plots.loss_plot(run["history"], run["best_epoch"]) if run else None,
    )
