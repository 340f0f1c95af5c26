"""Turns a column of typed labels into classes."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

_MISSING = re.compile(
    r"(unknown|unidentified|anonymous)( (artist|author|painter|genre|style))?|artist unknown"
    r"|n/a|#n/a|na|nan|null|unlabell?ed|[?\u2013\u2014]*"
)
_SPLITS = {
    "train": ("train", "training", "trn"),
    "validation": ("validation", "valid", "val", "dev"),
    "test": ("test", "testing", "tst"),
}
_SPLIT_NAMES = {alias: name for name, aliases in _SPLITS.items() for alias in aliases}


def label_key(label: str) -> str:
    """Ignores letter case, spaces, underscores, inner hyphens and a last full stop."""
    folded = unicodedata.normalize("NFKC", label).casefold().rstrip(". ")
    return " ".join(re.sub(r"_|(?<=\w)-(?=\w)", " ", folded).split())


def is_missing(label: str) -> bool:
    return label.strip() in ("-", "-1") or bool(_MISSING.fullmatch(label_key(label)))


def unify(values: pd.Series) -> pd.Series:
    """Gives each class its commonest spelling, and each missing value `None`."""
    counts = Counter(values.dropna())
    commonest: dict[str, str] = {}
    for spelling in sorted(counts, key=lambda spelling: (-counts[spelling], spelling)):
        commonest.setdefault(label_key(spelling), " ".join(unicodedata.normalize("NFC", spelling).split()))
    unified = {spelling: commonest[label_key(spelling)] for spelling in counts if not is_missing(spelling)}
    return pd.Series([unified.get(value) for value in values], index=values.index, dtype=object)


def holds_lists(values: pd.Series) -> bool:
    """Whether the cells are JSON lists, as list columns of JSONL and Parquet are."""
    cells = values.dropna()
    return len(cells) > 0 and all(_json_list(cell) is not None for cell in cells)


def unify_lists(values: pd.Series) -> pd.Series:
    """Reads cells such as `Cubism; Fauvism` into sorted tuples of classes."""

    def parts(cell: str) -> list[str]:
        listed = _json_list(cell)
        return re.split("[;|]" if re.search("[;|]", cell) else ",", cell) if listed is None else list(map(str, listed))

    classes = unify(values.dropna().map(parts).explode()).dropna()
    lists = {row: tuple(sorted(set(names))) for row, names in classes.groupby(level=0)}
    return pd.Series([lists.get(row) for row in values.index], index=values.index, dtype=object)


def _json_list(cell: str) -> list[Any] | None:
    with suppress(json.JSONDecodeError):
        return json.loads(cell) if cell.startswith("[") else None
    return None


def letters(name: str) -> str:
    """A key under which `Albrecht_Durer` and `Albrecht Dürer` are one person."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))


def class_names(values: pd.Series, declared: Iterable[str] = ()) -> list[str]:
    """The classes that occur: in the order that the source declares, or else sorted, with 2 before 10."""
    order = {label_key(name): index for index, name in enumerate(declared)}

    def position(name: str) -> tuple[int, str]:
        return order.get(label_key(name), len(order)), re.sub(r"\d+", lambda number: number[0].zfill(12), name)

    return sorted(set(values.explode().dropna()), key=lambda name: (position(name), name))


def truth_table(values: pd.Series, classes: list[str]) -> np.ndarray:
    """Marks each row's classes, as (rows, classes). They are matched by name, never by number."""
    numbers = {label_key(name): index for index, name in enumerate(classes)}
    cells = values.reset_index(drop=True).explode().dropna()
    found = cells.map({name: numbers.get(label_key(name)) for name in set(cells)}).dropna()
    table = np.zeros((len(values), len(classes)), bool)
    table[found.index, found.to_numpy(int)] = True
    return table


def split_name(name: str) -> str | None:
    """The standard name of a split, if `name` is a usual spelling of one."""
    return _SPLIT_NAMES.get(name.strip().casefold())


def split_in_name(stem: str) -> str | None:
    """The split that a data file such as `semart_val` or `train-00000-of-00072` is named after."""
    found = set(filter(None, map(split_name, re.split(r"[\W_\d]+", stem))))
    return found.pop() if len(found) == 1 else None
