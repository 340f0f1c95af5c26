"""Writes `metrics.json`, `predictions.csv` and `report.html` for a set of scored rows."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from ..data.corpus import Corpus
from ..data.splits import related_groups
from ..outputs import open_text, write_csv, write_json
from . import plots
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
    """Some rows of a corpus, with a model's answers. `rows` gains `class_id` and `leaked`."""

    corpus: Corpus
    rows: pd.DataFrame
    probabilities: np.ndarray
    names: list[str]
    context: dict[str, Any] = field(default_factory=dict)  # The model, the data and the split, for the reader.


def write_report(folder: Path, scored: Scored, run: dict[str, Any] | None) -> dict[str, Any]:
    """`run` is the model's record of its training, if it has one. Returns the metrics."""
    clean = ~scored.rows["leaked"].to_numpy(bool)
    metrics = _measure(scored, np.ones_like(clean)) | scored.context
    metrics["interval_unit"] = "artist" if len(scored.corpus.group_columns) > 1 else "image"
    metrics["num_leaked"] = int((~clean).sum())
    metrics["clean"] = None
    if clean.any() and not clean.all():
        on_clean_rows = _measure(scored, clean)
        metrics["clean"] = {name: on_clean_rows[name] for name in (*MEASURES, "num_examples", "intervals")}
    metrics["num_unlabelled"] = int(scored.corpus.rows[scored.corpus.label].isna().sum())
    metrics["num_skipped"] = len(scored.corpus.skipped)
    metrics["skipped"] = [asdict(item) for item in scored.corpus.skipped]
    write_json(folder / "metrics.json", metrics)
    _write_predictions(folder / "predictions.csv", scored)
    (folder / "report.html").write_text(_render(metrics, scored, run), encoding="utf-8")
    return metrics


def _measure(scored: Scored, chosen: np.ndarray) -> dict[str, Any]:
    rows = scored.rows[chosen]
    return PaintingMetrics().compute(
        predictions=scored.probabilities[chosen],
        references=rows["class_id"].to_numpy(int),
        names=scored.names,
        groups=related_groups(*(rows[column] for column in scored.corpus.group_columns)),
    )


def _write_predictions(path: Path, scored: Scored) -> None:
    names, rows = np.array(scored.names, dtype=object), scored.rows
    ranking = np.argsort(-scored.probabilities, axis=1, kind="stable")
    columns = {
        "file": rows["file"],
        "label": names[rows["class_id"].to_numpy(int)],
        "prediction": names[ranking[:, 0]],
        "score": scored.probabilities.max(axis=1).astype(float).round(6),
        "correct": ranking[:, 0] == rows["class_id"],
        **{f"prediction_{rank + 1}": names[ranking[:, rank]] for rank in range(1, min(3, len(names)))},
        "leaked": rows["leaked"],
    }
    with open_text(path) as stream:
        write_csv(stream, [columns, *zip(*columns.values(), strict=True)])


def _render(metrics: dict[str, Any], scored: Scored, run: dict[str, Any] | None) -> str:
    environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    environment.filters["label"] = plots.display_label
    return environment.get_template("report.html.jinja").render(
        metrics=metrics,
        measures=MEASURES,
        max_classes=plots.MAX_CLASSES,
        confusion=plots.confusion_plot(np.array(metrics["confusion_matrix"]), scored.names),
        curves=plots.precision_recall_plot(scored.probabilities, scored.rows["class_id"].to_numpy(int), scored.names),
        losses=plots.loss_plot(run["history"], run["best_epoch"]) if run else None,
    )
