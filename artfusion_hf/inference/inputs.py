"""Expands what the user typed into single images."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ..data.files import Folder
from ..data.layouts.catalogue import read_catalogue
from ..data.options import CorpusOptions
from ..data.tables import TABLE_SUFFIXES
from ..errors import UserError
from ..models.image_sources import is_url


class Input(NamedTuple):
    file: str
    source: str | None  # `None` for a row of a table whose image was not found.


def expand_inputs(names: Iterable[str], image_column: str | None = None) -> list[Input]:
    """Files and URLs stand for themselves, folders for their images in order of path, and tables for their rows."""
    names = list(names)
    inputs = [item for name in names for item in _expand(name, image_column)]
    if not inputs:
        raise UserError(f"Found no images in {', '.join(names)}.")
    return inputs


def _expand(name: str, image_column: str | None) -> Iterator[Input]:
    path = Path(name)
    if is_url(name) or not name or not os.path.exists(name):  # noqa: PTH110 (Path raises on an overlong name)
        yield Input(name, name)
    elif path.is_dir():
        folder = Folder(path)
        prefix = name if name.endswith(("/", os.sep)) else f"{name}/"
        yield from (Input(prefix + file, folder.path(file)) for file in folder.images)
    elif path.suffix.lower() in TABLE_SUFFIXES:
        rows = read_catalogue(path, CorpusOptions(image_column=image_column)).rows
        yield from map(Input, rows["file"], rows["image"])
    else:
        yield Input(name, name)
