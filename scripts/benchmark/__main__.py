"""Times us and our peers on the same files, each row in a process of its own, and prints a table.

The results file keeps earlier rows, so that accuracy, which is slow to measure, need be scored only once.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from .job import Figures
from .rows import ROWS

_NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "GRADIO_ANALYTICS_ENABLED": "False"}
_COLUMNS = {
    **dict.fromkeys(("accuracy", "scans_per_s", "thumbnails_per_s", "images_per_s", "latency_ms"), ".1f"),
    **dict.fromkeys(("first_label_s", "help_s", "peak_gb"), ".2f"),
    **{"training_s": ".0f", "note": "", "error": ""},
}


def run_row(name: str, arguments: argparse.Namespace, seconds_left: float, **changes: float) -> Figures:
    settings = {key: getattr(arguments, key) for key in ("data", "work", "device", "seconds", "accuracy")}
    result, log = arguments.work / "row.json", arguments.work / "row.log"
    command = [sys.executable, "-m", f"{__package__}.rows", name]
    command += [json.dumps(settings | changes | {"started": time.time()}, default=str), str(result)]
    hidden = {"CUDA_VISIBLE_DEVICES": ""} if arguments.device == "cpu" else {}
    environment = os.environ | _NO_TELEMETRY | hidden | ROWS[arguments.device][name].environment
    with (
        log.open("w") as out,
        subprocess.Popen(command, env=environment, stdout=out, stderr=out, process_group=0) as row,
    ):
        try:
            failed = row.wait(seconds_left)
        except subprocess.TimeoutExpired:
            return {"error": "out of time"}
        finally:
            with suppress(ProcessLookupError):
                os.killpg(row.pid, signal.SIGKILL)  # With any server or reader that it started.
    if failed:
        print(log.read_text()[-2000:], file=sys.stderr)
        return {"error": log.read_text().strip().rpartition("\n")[2][:200]}
    return json.loads(result.read_text())


def table(results: dict[str, Figures]) -> str:
    rows = {name: figures for name, figures in results.items() if name != "preparation"}
    columns = [column for column in _COLUMNS if any(column in figures for figures in rows.values())]
    lines = [["", *columns], ["---"] * (len(columns) + 1)]
    for name, figures in rows.items():
        lines.append([name, *(format(figures[key], _COLUMNS[key]) if key in figures else "" for key in columns)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds scans/ and wikiart27/")
    parser.add_argument("--device", choices=ROWS, default="cpu")
    parser.add_argument("--work", type=Path, default=Path("runs/benchmark"), help="for the peers and copies of scans")
    parser.add_argument("--results", type=Path, help="by default, results.json in the work folder")
    parser.add_argument("--rows", nargs="+", help="only these rows, in this order; the first run needs `preparation`")
    parser.add_argument("--accuracy", action="store_true", help="score the test part instead of timing")
    parser.add_argument("--seconds", type=float, default=6, help="roughly how long each throughput is timed")
    parser.add_argument("--limit", type=float, default=7200, help="seconds after which the remaining rows are left out")
    arguments = parser.parse_args()
    rows = ROWS[arguments.device]
    if unknown := set(arguments.rows or ()) - set(rows):
        parser.error(f"there is no row {min(unknown)!r}. Choose from: {'; '.join(rows)}")

    path, deadline = arguments.results or arguments.work / "results.json", time.monotonic() + arguments.limit
    for folder in (arguments.work, path.parent):
        folder.mkdir(parents=True, exist_ok=True)
    results = json.loads(path.read_text()) if path.exists() else {}
    usual = [name for name, row in rows.items() if row.is_scored or name == "preparation" or not arguments.accuracy]
    for name in arguments.rows or usual:
        started = time.monotonic()
        if rows[name].is_warmed and not arguments.accuracy:
            run_row(name, arguments, deadline - started, seconds=0)
        figures = run_row(name, arguments, deadline - time.monotonic())
        results[name] = {key: value for key, value in results.get(name, {}).items() if key != "error"} | figures
        print(f"{name} ({time.monotonic() - started:.0f} s): {figures}", file=sys.stderr, flush=True)
        path.write_text(json.dumps(results, indent=1))
    print(table(results))


main()
