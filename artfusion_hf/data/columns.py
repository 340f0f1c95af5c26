"""Finds the columns of a catalogue by their usual names."""

import re
from collections.abc import Iterable

from ..errors import UserError

# Each role lists tiers of names. The first tier with a match wins, and two matches in a tier are ambiguous.
IMAGE = (
    ("image", "img", "file_name", "file", "image_file", "image_path", "file_path", "path", "image_name", "img_path"),
    ("image_filename", "relative_path", "picture", "photo", "scan", "image_id", "image_url"),
    ("name", "id", "url"),
)
LABEL = (
    ("label", "labels"),
    ("style", "art_style", "movement", "art_movement", "class", "category", "target"),
    ("genre", "type", "school", "timeframe", "period", "media", "content", "emotion"),
)
ARTIST = (("artist", "artist_name"), ("author", "painter", "creator", "maker", "artist_id"))
SPLIT = (("split",), ("subset", "partition", "split_type", "set", "phase"))
TEXT = (("title", "description", "caption", "text"),)

Role = tuple[tuple[str, ...], ...]


class NoImageColumn(UserError):
    """A table does not name any images."""

    def __init__(self, table: object, columns: Iterable[str]) -> None:
        super().__init__(f"{table} has no column of images. Name it with --image-column: {', '.join(columns)}.")


def column_key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def usual_columns(columns: Iterable[str], role: Role) -> list[str]:
    """All the columns with one of the role's names."""
    keys = {column_key(name) for tier in role for name in tier}
    return [column for column in columns if column_key(column) in keys]


def find_column(columns: Iterable[str], role: Role, option: str, given: str | None = None) -> str | None:
    """Returns the column that the user named with `option`, or else the role's usual one, if there is one."""
    columns = list(columns)
    if given in columns:
        return given
    for tier in role if given is None else ((given,),):
        found = usual_columns(columns, (tier,))
        if len(found) > 1:
            raise UserError(f"Any of the columns {', '.join(found)} could be meant. Choose one with {option}.")
        if found:
            return found[0]
    if given is not None:
        raise UserError(f"There is no column {given!r} for {option}. The columns are: {', '.join(columns)}.")
    return None
