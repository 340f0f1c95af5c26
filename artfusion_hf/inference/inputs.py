"""Expands what the user typed into single images."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..data.files import Folder
from ..data.layouts.catalogue import read_catalogue
from ..data.listing import entry_name
from ..data.options import CorpusOptions
from ..data.tables import TABLE_SUFFIXES
from ..data.texts import joined_text, named_columns, remembered_columns
from ..errors import UserError


class Input(NamedTuple):
    file: str
    source: str | None  # `None` for a row of a table that has no image, or whose image was not found.
    text: str | None = None


def expand_inputs(
    names: Sequence[str], image_column: str | None = None, text: Sequence[str] = (), remembered: Sequence[str] = ()
) -> list[Input]:
    """Files and URLs stand for themselves, folders for their images in order of path, and tables for their rows.

    `text` is the words that go with the images. For a table it names columns, in place of the `remembered` ones.
    """
    words, options = "\n".join(text) or None, CorpusOptions(image_column=image_column, text=text or remembered)
    if not names:
        if not words:
            raise UserError("Name some images, folders or tables to label.")
        return [Input(entry_name("--text", 1), None, words)]
    inputs: list[Input] = []
    for name in names:
        is_table = name.lower().endswith(TABLE_SUFFIXES) and os.path.isfile(name)  # noqa: PTH113
        inputs += _rows(Path(name), options, bool(text)) if is_table else _images(name, words)
    if not inputs:
        raise UserError(f"Found no images in {', '.join(names)}.")
    return inputs


def _images(name: str, text: str | None) -> Iterator[Input]:
    if os.path.isdir(name):  # noqa: PTH112 (Path raises on an overlong name)
        folder = Folder(Path(name))
        prefix = name if name.endswith(("/", os.sep)) else f"{name}/"
        yield from (Input(prefix + file, folder.path(file), text) for file in folder.images)
    else:
        yield Input(name, name, text)


def _rows(table: Path, options: CorpusOptions, is_named: bool) -> Iterator[Input]:
    rows = read_catalogue(table, options, needs_images=not options.texts).rows
    columns = named_columns(rows, options.texts) if is_named else remembered_columns(rows, options.texts)
    return map(Input, rows["file"], rows["image"], joined_text(rows, columns))
