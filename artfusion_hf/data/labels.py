"""Turns a column of typed labels into classes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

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
    """Spellings that differ only in letter case, spaces, underscores or inner hyphens are one class."""
    folded = unicodedata.normalize("NFKC", label).casefold()
    return " ".join(re.sub(r"_|(?<=\w)-(?=\w)", " ", folded).split())


def is_missing(label: str) -> bool:
    return label.strip() in ("-", "-1") or bool(_MISSING.fullmatch(label_key(label)))


def unify(values: pd.Series) -> pd.Series:
    """Gives each class its commonest spelling, and each missing value `None`."""
    counts = Counter(values.dropna())
    commonest: dict[str, str] = {}
    for spelling in sorted(counts, key=lambda spelling: (-counts[spelling], spelling)):
        commonest.setdefault(label_key(spelling), unicodedata.normalize("NFC", spelling.strip()))
    unified = {spelling: commonest[label_key(spelling)] for spelling in counts if not is_missing(spelling)}
    return pd.Series([unified.get(value) for value in values], index=values.index, dtype=object)


def class_names(values: pd.Series, declared: Iterable[str] = ()) -> list[str]:
    """The classes that occur: in the order that the source declares, or else sorted, with 2 before 10."""
    order = {label_key(name): index for index, name in enumerate(declared)}

    def position(name: str) -> tuple[int, str]:
        return order.get(label_key(name), len(order)), re.sub(r"\d+", lambda number: number[0].zfill(12), name)

    return sorted(set(values.dropna()), key=lambda name: (position(name), name))


def split_name(name: str) -> str | None:
    """The standard name of a split, if `name` is a usual spelling of one."""
    return _SPLIT_NAMES.get(name.strip().casefold())


def split_in_name(stem: str) -> str | None:
    """The split that a data file such as `semart_val` or `train-00000-of-00072` is named after."""
    found = set(filter(None, map(split_name, re.split(r"[\W_\d]+", stem))))
    return found.pop() if len(found) == 1 else None
