"""Finds how far a stopped `predict` got, from its output alone."""

import csv
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from ..errors import Skipped, UserError, logger


@dataclass
class Finished:
    count: int = 0
    skipped: list[Skipped] = field(default_factory=list)


def keep_finished(output: Path, files: Sequence[str], columns: list[str]) -> Finished:
    """Cuts off a half-written record. The whole ones must be those of the first `files`, or nothing is touched.

    `columns` is the header of a CSV file, and empty for JSONL.
    """
    finished, end = Finished(), 0
    if not output.exists():
        return finished
    with output.open("rb") as stream:
        try:
            for record in _csv_records(stream, columns) if columns else _json_records(stream):
                file = files[finished.count] if finished.count < len(files) else None
                if file is None or record["file"] not in _spellings(file):
                    raise ValueError(f"it has {record['file']} where the inputs have {file or 'ended'}")
                if reason := record.get("error") or record.get("image_error"):
                    finished.skipped.append(Skipped(file, reason))
                finished.count, end = finished.count + 1, stream.tell()
        except (ValueError, KeyError, TypeError, csv.Error) as error:
            raise UserError(f"Cannot resume {output}, which another command must have written: {error}.") from error
    os.truncate(output, end)
    logger.info("Resuming after %d of %d inputs", finished.count, len(files))
    return finished


def _spellings(file: str) -> tuple[str, ...]:
    escaped = file.encode(errors="backslashreplace").decode()
    return file, escaped, f"'{escaped}"


def _whole_lines(stream: BinaryIO, opening: str) -> Iterator[str]:
    """A file of someone else's with no line break must not pass for a half-written first line."""
    start = stream.read(len(opening.encode()))
    if not opening.encode().startswith(start):
        raise ValueError("it does not begin as this command's output would")
    stream.seek(0)
    return (line.decode() for line in stream if line.endswith(b"\n"))


def _json_records(stream: BinaryIO) -> Iterator[dict[str, Any]]:
    return map(json.loads, _whole_lines(stream, '{"file": '))


def _csv_records(stream: BinaryIO, columns: list[str]) -> Iterator[dict[str, Any]]:
    rows = csv.reader(_whole_lines(stream, "file,label,score,"), strict=True)
    try:
        header = next(rows, columns)
        if len(header) != len(columns) or any(a not in _spellings(b) for a, b in zip(header, columns, strict=True)):
            raise ValueError("it has other columns")
        yield from (dict(zip(columns, row, strict=True)) for row in rows)
    except csv.Error as error:
        if "unexpected end of data" not in str(error):  # That is a record cut off at a line break inside a cell.
            raise
