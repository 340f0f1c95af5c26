"""An index on disk: one SQLite file, in which every write is whole and safe from a kill once it returns."""

import json
import math
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..errors import UserError

INDEX_FORMAT_VERSION = 1
INDEX_FILE = "index.sqlite"

# Readings and decisions are keyed by content, so they follow a file that moves and outlast one that goes missing.
_SCHEMA = f"""
BEGIN;
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE works (path BLOB PRIMARY KEY, source BLOB, file TEXT, stamp TEXT, digest TEXT, label TEXT, artist TEXT,
                    columns TEXT);
CREATE TABLE readings (digest TEXT PRIMARY KEY, vector BLOB, scores BLOB, verdicts TEXT, sketch BLOB);
CREATE TABLE decisions (number INTEGER PRIMARY KEY, digest TEXT, label TEXT, made TEXT DEFAULT CURRENT_TIMESTAMP);
PRAGMA user_version = {INDEX_FORMAT_VERSION};
COMMIT;
"""


class Work(NamedTuple):
    """`source` is the input that listed it, `stamp` its size and time, and `columns` its row of the catalogue."""

    path: str
    source: str
    file: str
    stamp: str
    digest: str
    label: str | None
    artist: str | None
    columns: dict[str, Any]


class Reading(NamedTuple):
    """What the model made of an image: its vector, the first label's probabilities, and `plausible` and the like.

    `sketch` is the picture itself, very small.
    """

    vector: np.ndarray
    scores: np.ndarray
    verdicts: dict[str, Any]
    sketch: np.ndarray


class Store:
    def __init__(self, folder: str | os.PathLike[str], create: bool = False) -> None:
        self.file = Path(folder) / INDEX_FILE
        if create:
            self.file.parent.mkdir(parents=True, exist_ok=True)
        elif not self.file.is_file():
            raise UserError(f"{folder} is not an index. Make one with `artfusion index`.")
        with self._transaction() as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > INDEX_FORMAT_VERSION:
                raise UserError(f"This index has format version {version}. Upgrade artfusion-hf to open it.")
            if version == 0:
                database.executescript(_SCHEMA)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.file, timeout=60)) as database, database:
                yield database
        except sqlite3.Error as error:
            raise UserError(f"Cannot use the index {self.file}: {error}.") from error

    def _rows(self, query: str) -> list[Any]:
        with self._transaction() as database:
            return database.execute(query).fetchall()

    def settings(self) -> dict[str, Any]:
        return {name: json.loads(value) for name, value in self._rows("SELECT * FROM settings")}

    def set_model(self, settings: dict[str, Any], readings: dict[str, Reading] | None = None) -> None:
        """Any `readings` take the place of all that there are, in the same transaction."""
        with self._transaction() as database:
            if readings is not None:
                database.execute("DELETE FROM readings")
                _write_readings(database, readings)
            database.executemany(
                "REPLACE INTO settings VALUES (?, ?)", [(n, json.dumps(v)) for n, v in settings.items()]
            )

    def listed(self) -> list[Work]:
        return [_work(row) for row in self._rows("SELECT * FROM works")]

    def replace_works(self, works: Iterable[Work]) -> None:
        rows = [(*map(os.fsencode, work[:2]), *work[2:-1], json.dumps(work.columns)) for work in works]
        with self._transaction() as database:
            database.execute("DELETE FROM works")
            database.executemany("INSERT INTO works VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def read_digests(self) -> set[str]:
        return {digest for (digest,) in self._rows("SELECT digest FROM readings")}

    def add_readings(self, readings: dict[str, Reading]) -> None:
        with self._transaction() as database:
            _write_readings(database, readings)

    def load(self) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
        """The works that have been read, with their `verdicts`; their vectors; and their probabilities."""
        rows = self._rows(
            "SELECT works.*, vector, scores, verdicts FROM works JOIN readings USING (digest) ORDER BY works.rowid"
        )
        if not rows:
            raise UserError(f"The index {self.file.parent} is empty. Fill it with `artfusion index`.")
        works = pd.DataFrame([_work(row[:-3]) for row in rows], dtype=object)
        vectors, scores = (
            np.frombuffer(bytearray().join(row[column] for row in rows), kind).reshape(len(rows), -1)
            for column, kind in ((-3, "<f2"), (-2, "<f4"))
        )
        return works.assign(verdicts=[json.loads(row[-1]) for row in rows]), vectors, scores

    def sketches(self, digests: Iterable[str]) -> list[np.ndarray]:
        with self._transaction() as database:
            rows = [
                database.execute("SELECT sketch FROM readings WHERE digest = ?", [key]).fetchone() for key in digests
            ]
        return [np.frombuffer(sketch, np.uint8).reshape(math.isqrt(len(sketch)), -1) for (sketch,) in rows]

    def decide(self, digest: str, label: str | None) -> None:
        """`None` takes the last decision back. Earlier ones stay on record."""
        with self._transaction() as database:
            database.execute("INSERT INTO decisions (digest, label) VALUES (?, ?)", (digest, label))

    def decisions(self) -> dict[str, str]:
        latest = dict(self._rows("SELECT digest, label FROM decisions ORDER BY number"))
        return {digest: label for digest, label in latest.items() if label is not None}


def _write_readings(database: sqlite3.Connection, readings: dict[str, Reading]) -> None:
    rows = (
        (digest, vector.astype("<f2").tobytes(), scores.astype("<f4").tobytes(), json.dumps(verdicts), sketch.tobytes())
        for digest, (vector, scores, verdicts, sketch) in readings.items()
    )
    database.executemany("REPLACE INTO readings VALUES (?, ?, ?, ?, ?)", rows)


def _work(row: Any) -> Work:
    return Work._make([*map(os.fsdecode, row[:2]), *row[2:-1], json.loads(row[-1])])
