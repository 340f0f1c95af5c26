"""The report's pictures, as data URLs."""

import base64
import io
import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from sklearn.metrics import average_precision_score, precision_recall_curve

from ..explain.drawing import BLUE, ORANGE, short_label
from ..explain.drawing import display_label as display_label

MAX_CLASSES = 60
# Text stays text: labels are not read as mathematics, and the browser's fonts draw any script.
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "artfusion",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def commonest_classes(confusion: np.ndarray) -> np.ndarray:
    """The classes worth drawing, in their own order."""
    occurring = np.flatnonzero(confusion.sum(axis=0) + confusion.sum(axis=1))
    return np.sort(occurring[np.argsort(-confusion.sum(axis=1)[occurring], kind="stable")[:MAX_CLASSES]])


@matplotlib.rc_context(STYLE)
def confusion_plot(confusion: np.ndarray, names: Sequence[str]) -> str:
    return data_url(_confusion_figure(confusion, names))


@matplotlib.rc_context(STYLE)
def confusion_picture(confusion: np.ndarray, names: Sequence[str], path: Path) -> None:
    save_figure(_confusion_figure(confusion, names), path, dpi=90)


def _confusion_figure(confusion: np.ndarray, names: Sequence[str]) -> Figure:
    shown = commonest_classes(confusion)
    counts = confusion[np.ix_(shown, shown)]
    shares = counts / confusion.sum(axis=1)[shown, None].clip(1)
    side = 3.5 + 0.26 * len(shown)
    figure = Figure((side + 0.8, side), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="none")
    for row, column in zip(*counts.nonzero(), strict=True):
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", size=7.5, color=colour)
    ticks = [short_label(names[index]) for index in shown]
    axes.set_xticks(range(len(shown)), ticks, rotation=55, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(shown)), ticks)
    axes.set(xlabel="Predicted", ylabel="True")
    figure.colorbar(image, shrink=0.6, format=PercentFormatter(1), label="Share of the true class")
    return figure


@matplotlib.rc_context(STYLE)
def precision_recall_plot(probabilities: np.ndarray, table: np.ndarray, names: Sequence[str]) -> str:
    """`table` marks each row's true classes."""
    classes, counts = np.unique(table.nonzero()[1], return_counts=True)
    shown = np.sort(classes[np.argsort(-counts, kind="stable")[:MAX_CLASSES]])
    columns = min(6, len(shown))
    rows = math.ceil(len(shown) / columns)
    figure = Figure((0.6 + 1.85 * columns, 0.5 + 1.75 * rows), layout="constrained")
    for position, label in enumerate(shown, start=1):
        axes = figure.add_subplot(rows, columns, position)
        truth, scores = table[:, label], probabilities[:, label]
        precision, recall, _ = precision_recall_curve(truth, scores, drop_intermediate=True)
        axes.step(recall, precision, where="post", color=BLUE, linewidth=1.2)
        axes.axhline(truth.mean(), color="grey", linewidth=0.8, linestyle=":")
        axes.set(xlim=(0, 1.02), ylim=(0, 1.03), xticks=(0, 0.5, 1), yticks=(0, 0.5, 1))
        axes.set_title(f"{short_label(names[label])}\nAP {average_precision_score(truth, scores):.2f}", size=8.5)
    figure.supxlabel("Recall", size=10)
    figure.supylabel("Precision", size=10)
    return data_url(figure)


@matplotlib.rc_context(STYLE)
def loss_plot(history: list[dict[str, float]], best_epoch: int) -> str:
    figure = Figure((9, 3.2), layout="constrained")
    loss, accuracy = figure.subplots(1, 2)
    epochs = [entry["epoch"] for entry in history]
    loss.plot(epochs, [entry["train_loss"] for entry in history], ".-", color=BLUE, label="Training")
    loss.plot(epochs, [entry["validation_loss"] for entry in history], ".-", color=ORANGE, label="Validation")
    accuracy.plot(epochs, [entry["validation_accuracy"] for entry in history], ".-", color=ORANGE)
    accuracy.yaxis.set_major_formatter(PercentFormatter(1))
    for axes, name in ((loss, "Loss"), (accuracy, "Validation accuracy")):
        axes.axvline(best_epoch, color="grey", linestyle=":", label="Kept")
        axes.set(xlabel="Epoch", ylabel=name)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    loss.legend(frameon=False)
    return data_url(figure)


def save_figure(figure: Figure, target: Path | io.BytesIO, **settings: Any) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(target, **settings)


def data_url(figure: Figure) -> str:
    svg = io.BytesIO()
    save_figure(figure, svg, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
