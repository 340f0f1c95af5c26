"""Reads a table as people really save it, into trimmed text with `None` for empty cells."""

import csv
import io
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pandas as pd
from charset_normalizer import from_bytes

from ..errors import UserError
from .columns import ARTIST, IMAGE, LABEL, SPLIT, TEXT, usual_columns
from .files import is_image

TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".xlsx")
MAX_TABLE_BYTES = 2 * 10**9
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = ",;\t|"
_HEADER_SEARCH_ROWS = 30
_KNOWN = IMAGE + LABEL + ARTIST + SPLIT + TEXT


def read_table(path: Path, expected: Sequence[str] = (), encodings: list[str] | None = None) -> pd.DataFrame:
    """The header is the early row with the most usual or `expected` column names, so a title may come above it."""
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_TABLE_BYTES / 1e9:g} GB for a table.")
    try:
        if path.suffix.lower() == ".xlsx":
            sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, keep_default_na=False)
            grids = [sheet.to_numpy().tolist() for sheet in sheets.values()]
            return _under_header(max(grids, key=lambda grid: _find_header(grid, expected)[0]), expected)
        text = read_text(path, encodings)
        if path.suffix.lower() in (".jsonl", ".ndjson"):
            return _from_json_lines(text)
        return _under_header(_split_cells(text, expected), expected)
    except (csv.Error, BadZipFile, KeyError, ValueError) as error:
        raise UserError(f"Cannot read the table {path}: {error}") from error


def read_text(path: Path, encodings: list[str] | None = None) -> str:
    readings = from_bytes(path.read_bytes(), cp_isolation=encodings or _ENCODINGS, threshold=math.inf)
    # Valid UTF-8 is never an accident, however odd its characters look.
    text = min(readings, key=lambda reading: "utf_8" not in reading.could_be_from_charset, default=None)
    if text is None:
        raise UserError(f"{path.name} is not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8.")
    return str(text)


def clean_cell(value: Any) -> str | None:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    if pd.isna(value):
        return None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).strip().strip("\ufeff\u200b\x1a\x00") or None


def _from_json_lines(text: str) -> pd.DataFrame:
    records = []
    for number, line in enumerate(io.StringIO(text, newline=None), start=1):
        if cleaned := clean_cell(line):
            try:
                records.append({key.strip(): clean_cell(value) for key, value in json.loads(cleaned).items()})
            except (json.JSONDecodeError, AttributeError) as error:
                raise ValueError(f"line {number} is not a JSON object") from error
    if not records:
        raise ValueError("it is empty")
    return pd.DataFrame(records, dtype=object).dropna(how="all").reset_index(drop=True)


def _split_cells(text: str, expected: Sequence[str]) -> list[list[str]]:
    start = text[:65536].splitlines()[:_HEADER_SEARCH_ROWS]

    def fit(separator: str) -> int:
        return _find_header([line.split(separator) for line in start], expected)[0]

    csv.field_size_limit(MAX_TABLE_BYTES)  # One long description must not make the whole table unreadable.
    separator = max(_SEPARATORS, key=fit)
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    grid = []
    for row in reader:
        # An unclosed quote would swallow the rows after it without a word.
        if swallowed := [cell for cell in row if "\n" in cell and _holds_a_row(cell, separator, len(row))]:
            raise ValueError(f"a quotation mark is not closed near line {reader.line_num}: {swallowed[0][:40]!r}")
        grid.append(row)
    return grid


def _holds_a_row(cell: str, separator: str, width: int) -> bool:
    lines = [line.split(separator) for line in cell.split("\n")[1:]]
    return any(len(cells) >= width and any(map(is_image, cells)) for cells in lines)


def _find_header(grid: list[list[Any]], expected: Sequence[str]) -> tuple[int, int]:
    """Returns the number of known names in the best header row, and its index."""
    known = (*_KNOWN, tuple(expected))
    counts = [len(usual_columns(map(str, row), known)) for row in grid[:_HEADER_SEARCH_ROWS]]
    if not any(counts):
        return 0, next((index for index, row in enumerate(grid) if any(map(clean_cell, row))), 0)
    return max(counts), counts.index(max(counts))


def _under_header(grid: list[list[Any]], expected: Sequence[str]) -> pd.DataFrame:
    if not grid:
        raise ValueError("it is empty")
    start = _find_header(grid, expected)[1]
    header = list(map(clean_cell, grid[start]))
    names = {index: name for index, name in enumerate(header) if name}
    if repeated := sorted({name for name in names.values() if header.count(name) > 1}):
        raise ValueError(f"more than one column is called {repeated[0]!r}")
    rows = []
    for number, row in enumerate(grid[start + 1 :], start=start + 2):
        cells = list(map(clean_cell, row)) + [None] * (len(header) - len(row))
        if any(cells[len(header) :]):
            raise ValueError(f"row {number} has more cells than the header. Put quotes around text with a separator")
        if any(cells) and cells != header:
            rows.append([cells[index] for index in names])
    return pd.DataFrame(rows, columns=list(names.values()), dtype=object)
