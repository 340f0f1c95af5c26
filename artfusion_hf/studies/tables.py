"""A study's tables, as people read them, in CSV, Markdown and LaTeX."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import printable
from ..outputs import open_text, write_csv
from .outcomes import Outcome, measures

TITLES = {"accuracy": "Accuracy", "macro_f1": "Macro-F1"}
MISSING = "n/a"
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}", "\u2212": "$-$"}
_LATEX |= {sign: f"\\{sign}" for sign in "&%$#_{}"}


@dataclass
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]

    def markdown(self) -> str:
        def line(cells: Sequence[str]) -> str:
            escaped = (re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", printable(cell)) for cell in cells)
            return f"| {' | '.join(escaped)} |\n"

        return line(self.header) + line(["---"] * len(self.header)) + "".join(map(line, self.rows))

    def latex(self) -> str:
        def line(cells: Sequence[str]) -> str:
            return " & ".join(printable(cell).translate(str.maketrans(_LATEX)) for cell in cells) + " \\\\\n"

        start = f"\\begin{{tabular}}{{l{'r' * (len(self.header) - 1)}}}\n\\hline\n{line(self.header)}\\hline\n"
        return start + "".join(map(line, self.rows)) + "\\hline\n\\end{tabular}\n"

    def save(self, stem: Path) -> None:
        with open_text(stem.with_suffix(".csv")) as stream:
            write_csv(stream, [self.header, *self.rows])
        stem.with_suffix(".md").write_text(self.markdown(), encoding="utf-8")
        stem.with_suffix(".tex").write_text(self.latex(), encoding="utf-8")


def result_rows(outcomes: Mapping[str, Sequence[Outcome]]) -> list[dict[str, Any]]:
    """A row for each variant and seed, unrounded."""
    return [
        {"variant": name, "seed": seed}
        | measures(run.probabilities, run.truth)
        | {f"validation_{measure}": value for measure, value in run.facts["validation"].items()}
        | {"num_examples": len(run.truth)}
        | {fact: run.facts[fact] for fact in ("train_rows", "epochs", "best_epoch", "seconds")}
        | run.facts["costs"]
        for name, runs in outcomes.items()
        for seed, run in enumerate(runs)
    ]


def make_tables(statistics: dict[str, Any]) -> dict[str, Table]:
    variants, unit = statistics["variants"], f"{statistics['bootstrap_unit']}s"
    scores = Table("Scores", ["Variant"], [[name] for name in variants])
    for measure, title in TITLES.items():
        scores.header += [title, "95% over seeds", f"95% over {unit}"]
        for row, variant in zip(scores.rows, variants.values(), strict=True):
            found = variant[measure]
            mean = _points(found["mean"]) + ("" if found["sd"] is None else f" ± {_points(found['sd'])}")
            row += [mean, _range(found["interval"]), _range(found["bootstrap_interval"])]

    header = ["Variant", "Measure", "Difference", "95% over seeds", "t", "p (Holm)", "Cohen's d"]
    comparisons = Table(
        f"Against {statistics['reference']}",
        [*header, f"95% over {unit}", "Bootstrap p (Holm)"],
        [
            [name, title, *_comparison(compared[measure])]
            for measure, title in TITLES.items()
            for name, compared in statistics["comparisons"].items()
        ],
    )
    costs = Table(
        "Cost of one image",
        ["Variant", "Parameters (M)", "GFLOPs", "Latency (ms)", "CPU time (ms)", "Device"],
        [[name, *_costs(variant["costs"])] for name, variant in variants.items()],
    )
    header = ["Variant", "Backbones", "Training rows", "Epochs", "Scored rows", "Artist seen (%)", "Painting seen (%)"]
    setup = Table("Set-up", [*header, "Tries", "Chosen"], [[name, *_setup(each)] for name, each in variants.items()])
    return {"scores": scores, "comparisons": comparisons, "costs": costs, "setup": setup}


def p_value(p: float | None) -> str:
    return MISSING if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}"


def _comparison(test: dict[str, Any]) -> list[str]:
    seeds = [_range(test["interval"]), _number(test["t"], 2), p_value(test["p_holm"]), _number(test["cohens_d"], 2)]
    return [_points(test["difference"]), *seeds, _range(test["bootstrap_interval"]), p_value(test["bootstrap_p_holm"])]


def _costs(costs: dict[str, Any]) -> list[str]:
    sizes = [_number(costs["parameters"] / 1e6, 2), _number(costs["gflops"], 2)]
    return [*sizes, _number(costs["latency_ms"], 1), _number(costs["cpu_ms"], 1), costs["device"]]


def _setup(variant: dict[str, Any]) -> list[str]:
    counts = [str(variant[name]) for name in ("backbones", "train_rows", "epochs", "num_examples")]
    chosen = ", ".join(f"{key} {value}" for key, value in variant["chosen"].items())
    return [*counts, _points(variant["artist_seen"]), _points(variant["painting_seen"]), str(variant["tries"]), chosen]


def _number(value: float | None, digits: int) -> str:
    """With a true minus sign, which a spreadsheet does not take for the start of a formula."""
    return MISSING if value is None else f"{value:z.{digits}f}".replace("-", "\u2212")


def _points(share: float | None) -> str:
    return _number(share and 100 * share, 1)


def _range(bounds: Sequence[float] | None) -> str:
    return MISSING if bounds is None else f"{_points(bounds[0])} to {_points(bounds[1])}"
