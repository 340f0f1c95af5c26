"""The pictures of a study's report, as data URLs."""

from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..errors import printable
from ..evaluation.plots import BLUE, ORANGE, STYLE, data_url
from .tables import TITLES

_PALE = "#bcd3ee"


@matplotlib.rc_context(STYLE)
def scores_plot(statistics: dict[str, Any], results: list[dict[str, Any]]) -> str:
    names = list(statistics["variants"])
    figure, panels = _panels(names)
    for (measure, title), axes in zip(TITLES.items(), panels, strict=True):
        _draw_intervals(axes, [each[measure] for each in statistics["variants"].values()], "mean", statistics)
        runs = [100 * row[measure] for row in results], [names.index(row["variant"]) + 0.28 for row in results]
        axes.plot(*runs, "|", color=ORANGE, markersize=5, label="One seed")
        axes.set_xlabel(f"{title} (%)")
    return _finish(figure)


@matplotlib.rc_context(STYLE)
def differences_plot(statistics: dict[str, Any]) -> str:
    figure, panels = _panels(list(statistics["comparisons"]))
    for (measure, title), axes in zip(TITLES.items(), panels, strict=True):
        _draw_intervals(axes, [each[measure] for each in statistics["comparisons"].values()], "difference", statistics)
        axes.axvline(0, color="grey", linewidth=0.8, linestyle=":")
        axes.set_xlabel(f"{title}, difference in points")
    return _finish(figure)


def _panels(names: list[str]) -> tuple[Figure, Sequence[Axes]]:
    figure = Figure((9.5, 1.2 + 0.36 * len(names)), layout="constrained")
    panels = list(figure.subplots(1, len(TITLES), sharey=True))
    panels[0].set_yticks(range(len(names)), [printable(name)[:40] for name in names])
    panels[0].set_ylim(len(names) - 0.4, -0.6)
    for axes in panels:
        axes.grid(axis="x", color="#e2e8f0")
        axes.set_axisbelow(True)
    return figure, panels


def _draw_intervals(axes: Axes, rows: list[dict[str, Any]], centre: str, statistics: dict[str, Any]) -> None:
    kinds = [("bootstrap_interval", f"{statistics['bootstrap_unit']}s", _PALE, 7), ("interval", "seeds", BLUE, 1.5)]
    for key, unit, colour, width in kinds:
        if bars := [(place, 100 * row[key][0], 100 * row[key][1]) for place, row in enumerate(rows) if row[key]]:
            places, lows, highs = zip(*bars, strict=True)
            axes.hlines(places, lows, highs, colors=colour, linewidth=width, label=f"95% over {unit}")
    axes.plot([100 * row[centre] for row in rows], range(len(rows)), "o", color=BLUE, markersize=4.5, label="Mean")


def _finish(figure: Figure) -> str:
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    return data_url(figure)
