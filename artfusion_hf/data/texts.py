"""The catalogue text of each row."""

import hashlib
from collections.abc import Sequence

import pandas as pd

from ..errors import logger
from .columns import TEXT, find_column, usual_columns
from .labels import is_missing

_MIN_COPIED_CHARACTERS = 100
_MAX_COPIES = 20  # Text that more rows share is a museum's boilerplate, and not about one work.


def joined_text(rows: pd.DataFrame, columns: Sequence[str]) -> pd.Series:
    """A line a column, leaving out empty cells and those such as `N/A`. A row with no text gets `None`."""
    cells = rows[list(columns)].to_numpy()
    texts = ("\n".join(filter(None, map(_as_text, row))) or None for row in cells)
    return pd.Series(texts, rows.index, dtype=object)


def _as_text(cell: object) -> str | None:
    if isinstance(cell, tuple):
        return ", ".join(cell)
    return cell if isinstance(cell, str) and not (len(cell) < 30 and is_missing(cell)) else None


def named_columns(rows: pd.DataFrame, names: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, (find_column(rows, TEXT, "--text", name) for name in names))))


def remembered_columns(rows: pd.DataFrame, remembered: Sequence[str]) -> list[str]:
    """Those of a model's text columns that a table has."""
    found = {name: usual_columns(rows, ((name,),))[:1] for name in remembered}
    if lacking := [name for name in remembered if not found[name]]:
        logger.warning("The model reads %s, which the data lacks. --text names other columns.", ", ".join(lacking))
    return [column for columns in found.values() for column in columns]


def text_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:20]


def copied_passages(cells: pd.Series) -> pd.Series:
    """Keeps the long cells that a few rows share, as the details of one altarpiece share its description."""
    passages = cells.where(cells.map(lambda cell: isinstance(cell, str) and len(cell) >= _MIN_COPIED_CHARACTERS))
    return passages.where(passages.map(passages.value_counts()) <= _MAX_COPIES)
