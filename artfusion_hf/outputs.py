"""Writing results without losing earlier ones."""

import csv
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, TextIO

from .errors import UserError

STAGING_PREFIX = ".artfusion-"


def check_output(path: Path, overwrite: bool, as_folder: bool) -> None:
    """Refuses, before any work is done, an output that already holds something."""
    if path.is_file() if as_folder else path.is_dir():
        raise UserError(f"--output must name a {'folder' if as_folder else 'file'}, and {path} is not one.")
    if path.is_dir():
        occupied = any(not entry.name.startswith(".") for entry in path.iterdir())
    else:
        occupied = path.is_file() and path.stat().st_size > 0
    if occupied and not overwrite:
        raise UserError(f"{path} already exists. Choose another --output, or pass --overwrite.")


@contextmanager
def staged(folder: Path, inside: Path | None = None) -> Iterator[Path]:
    """Yields a scratch folder whose files move into `folder` only if the whole block succeeds."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=STAGING_PREFIX, dir=inside or folder) as scratch:
        yield Path(scratch)
        for file in list(filter(Path.is_file, Path(scratch).rglob("*"))):
            target = folder / file.relative_to(scratch)
            if file.name == ".gitignore" and target.exists():  # `check_output` lets hidden files be.
                lines = dict.fromkeys([*target.read_bytes().splitlines(), *file.read_bytes().splitlines()])
                file.write_bytes(b"\n".join(lines) + b"\n")
            target.parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)


def write_json(path: Path, content: Any) -> None:
    path.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def open_text(path: Path, mode: Literal["w", "a"] = "w") -> TextIO:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open(mode, encoding="utf-8", errors="backslashreplace", newline="")


def write_csv(stream: TextIO, rows: Iterable[Iterable[Any]]) -> None:
    csv.writer(stream, lineterminator="\n").writerows(map(_as_cell, row) for row in rows)


def _as_cell(value: Any) -> Any:
    """Spreadsheets run text that starts like a formula, unless an apostrophe comes first."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
