"""Writes `results.csv`, `statistics.json`, `report.html` and the tables of a study."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..outputs import open_text, write_csv, write_json
from . import plots
from .outcomes import Outcome
from .statistics import FORMAT_VERSION, study_statistics
from .tables import TITLES, make_tables, p_value, result_rows

_SETUP = ("backbones", "train_rows", "artist_seen", "painting_seen", "tries", "chosen", "costs")


def write_report(folder: Path, outcomes: Mapping[str, Sequence[Outcome]], context: dict[str, Any]) -> dict[str, Any]:
    """Returns the statistics. `context` tells of the study and its data."""
    statistics: dict[str, Any] = {"format_version": FORMAT_VERSION} | context | study_statistics(outcomes)
    for name, runs in outcomes.items():
        sizes = {"num_examples": len(runs[0].truth), "epochs": max(run.facts["epochs"] for run in runs)}
        statistics["variants"][name] |= sizes | {fact: runs[0].facts[fact] for fact in _SETUP}
    write_json(folder / "statistics.json", statistics)

    results, tables = result_rows(outcomes), make_tables(statistics)
    with open_text(folder / "results.csv") as stream:
        write_csv(stream, [results[0], *(map(_defined, row.values()) for row in results)])
    for name, table in tables.items():
        table.save(folder / name)

    environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    environment.filters["p_value"] = p_value
    page = environment.get_template("report.html.jinja").render(
        study=statistics,
        tables=tables,
        titles=TITLES,
        scores=plots.scores_plot(statistics, results),
        differences=statistics["comparisons"] and plots.differences_plot(statistics),
    )
    (folder / "report.html").write_text(page, encoding="utf-8", errors="backslashreplace")
    return statistics


def _defined(value: Any) -> Any:
    return None if isinstance(value, float) and math.isnan(value) else value
