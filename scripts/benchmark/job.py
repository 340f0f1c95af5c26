"""What every row of the benchmark is given, and how a classifier is timed."""

import csv
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Figures = dict[str, Any]
Classify = Callable[[list[str]], list[str]]  # From files to their best labels.

SCANS = 26  # A pass over a multiple of this sees every painting equally often.


@dataclass
class Job:
    data: Path
    work: Path
    device: str
    seconds: float
    accuracy: bool
    started: float

    def scans(self) -> list[str]:
        return sorted(map(str, (self.work / "scans").iterdir()))

    def part(self, split: str) -> tuple[list[str], list[str]]:
        """The files and styles of a part of wikiart27."""
        folder = self.data / "wikiart27"
        with (folder / "metadata.csv").open(encoding="utf-8", newline="") as table:
            rows = [row for row in csv.DictReader(table) if row["split"] == split]
        return [str(folder / row["file_name"]) for row in rows], [row["style"] for row in rows]

    def score(self, classify: Classify) -> float:
        files, styles = self.part("test")
        return 100 * sum(label == style for label, style in zip(classify(files), styles, strict=True)) / len(files)

    def measure(self, classify: Classify, others: dict[str, Classify] | None = None) -> Figures:
        """`others` are the same classifier with other settings. The fastest on a short trial is the one timed."""
        if self.accuracy:
            return {"accuracy": self.score(classify)}
        scans = self.scans()
        classify(scans[:1])
        figures: Figures = {"first_label_s": time.time() - self.started}
        if not self.seconds:
            return figures
        times = [seconds(classify, [scan]) for scan in within(self.seconds / 2, scans[1:SCANS])]
        figures["latency_ms"] = 1000 * statistics.median(times)

        trial = scans[: 16 if self.device == "cpu" else 256]
        if self.device == "cuda":  # The first full batch loads kernels and reserves memory.
            classify(trial)
        rates = {name: len(trial) / seconds(run, trial) for name, run in (others or {"": classify}).items()}
        best = max(rates, key=rates.__getitem__)
        count = SCANS * max(1, round(rates[best] * self.seconds / SCANS))
        for name, files in (("scans", scans), ("thumbnails", self.part("train")[0])):
            # A GPU is up to speed only well into a long job, so there a fast classifier gets every file.
            files = files if self.device == "cuda" and rates[best] > 150 else files[:count]
            rate = len(files) / seconds(others[best] if others else classify, files)
            figures |= {f"{name}_per_s": rate, name: len(files)}
        return figures | ({"trials_per_s": rates, "note": best} if others else {})


def seconds(function: Callable[..., Any], *arguments: Any) -> float:
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def within(limit: float, items: Sequence[str]) -> Any:
    """Yields three of the items, and then more for as long as there is time."""
    deadline = time.perf_counter() + limit
    for number, item in enumerate(items):
        if number >= 3 and time.perf_counter() > deadline:
            return
        yield item
