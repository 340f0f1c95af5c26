"""Expands what the user typed into single images. What needs pandas is imported only if there is a table."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..data.files import Folder, is_image
from ..data.options import CorpusOptions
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
        from ..data.listing import entry_name

        return [Input(entry_name("--text", 1), None, words)]
    inputs: list[Input] = []
    for name in names:
        inputs += _rows(Path(name), options, bool(text)) if _is_table(name) else _images(name, words)
    if not inputs:
        raise UserError(f"Found no images in {', '.join(names)}.")
    return inputs


def _is_table(name: str) -> bool:
    if is_image(name) or not os.path.isfile(name):  # noqa: PTH113
        return False
    from ..data.tables import TABLE_SUFFIXES

    return name.lower().endswith(TABLE_SUFFIXES)


def _images(name: str, text: str | None) -> Iterator[Input]:
    if os.path.isdir(name):  # noqa: PTH112 (Path raises on an overlong name)
        folder = Folder(Path(name))
        prefix = name if name.endswith(("/", os.sep)) else f"{name}/"
        yield from (Input(prefix + file, folder.path(file), text) for file in folder.images)
    else:
        yield Input(name, name, text)


def _rows(table: Path, options: CorpusOptions, is_named: bool) -> Iterator[Input]:
    from ..data.layouts.catalogue import read_catalogue
    from ..data.texts import joined_text, named_columns, remembered_columns

    rows = read_catalogue(table, options, needs_images=not options.texts).rows
    columns = named_columns(rows, options.texts) if is_named else remembered_columns(rows, options.texts)
    return map(Input, rows["file"], rows["image"], joined_text(rows, columns))
