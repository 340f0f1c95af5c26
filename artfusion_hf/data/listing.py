"""What every layout reader returns."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from ..errors import Skipped, UserError

MAX_ROWS = 2_000_000


@dataclass
class Listing:
    """A row an image: `image` is its path or URL, `file` its name for people, and the rest is the catalogue.

    A row whose image was not found has no `image`. `class_names` fixes the order of a column's classes.
    `unlisted` holds the images on disk that the folder's table does not mention.
    """

    rows: pd.DataFrame
    skipped: list[Skipped] = field(default_factory=list)
    class_names: dict[str, list[str]] = field(default_factory=dict)
    unlisted: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if len(self.rows) > MAX_ROWS:
            raise UserError(f"The corpus has {len(self.rows):,} rows; the limit is {MAX_ROWS:,}.")

    def skip(self, reasons: pd.Series) -> None:
        """Moves the rows that have a reason, matched by index, to `skipped`."""
        reasons = reasons.dropna()
        self.skipped += map(Skipped, self.rows["file"][reasons.index], reasons)
        self.rows = self.rows.drop(reasons.index).reset_index(drop=True)


def merge(listings: list[Listing]) -> Listing:
    return Listing(
        pd.concat([listing.rows for listing in listings], ignore_index=True),
        [item for listing in listings for item in listing.skipped],
        {column: names for listing in listings for column, names in listing.class_names.items()},
        [file for listing in listings for file in listing.unlisted],
    )


def entry_name(table: str, number: int) -> str:
    """What people call a row that names no file."""
    return f"{table}, entry {number}"


def names_a_file(file: str) -> bool:
    return not re.search(r", entry \d+$", file)


def display_name(path: str | Path) -> str:
    """Old archives leave names that are not UTF-8, which no table or page can hold."""
    return os.fsencode(path).decode(errors="backslashreplace")
