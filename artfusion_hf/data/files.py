"""Finds files under a folder, and matches the names in a table to them."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from ..errors import UserError
from ..models.image_reading import looks_like_image

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".webp", ".avif", ".heic", ".heif"),
    *(".jp2", ".j2k", ".jpx", ".jpf", ".bmp", ".gif", ".ppm", ".pgm", ".psd"),
)
_JUNK = {"__macosx", "thumbs.db", "desktop.ini", "@eadir", "__pycache__"}


def is_junk(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _JUNK


def walk(root: Path, prefix: str = "", ancestors: frozenset[Path] = frozenset()) -> Iterator[str]:
    """Yields the relative path of every file, sorted, following links but not in circles."""
    real = root.resolve()
    if real in ancestors:
        return
    with os.scandir(root) as scan:
        entries = sorted(entry.name + "/" * entry.is_dir() for entry in scan if not is_junk(entry.name))
    for name in entries:
        if name.endswith("/"):
            yield from walk(root / name, prefix + name, ancestors | {real})
        else:
            yield prefix + name


def is_image(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


class Folder:
    """The files under `root`, by their relative paths."""

    def __init__(self, root: Path) -> None:
        self.root = root.absolute()

    @cached_property
    def files(self) -> list[str]:
        return list(walk(self.root))

    @cached_property
    def images(self) -> list[str]:
        """Files named as images count even if broken, so that they get reported. Others count by their content."""
        return [file for file in self.files if is_image(file) or looks_like_image(self.path(file))]

    def matching(self, pattern: str) -> list[str]:
        """The files whose whole relative path matches, in any letter case."""
        return list(filter(re.compile(pattern, re.IGNORECASE).fullmatch, self.files))

    def path(self, file: str) -> str:
        return f"{self.root}/{file}"

    def locate(self, name: str, *hints: str | None) -> str | None:
        """Returns the path of the image that a table calls `name`, or `None` if there is none.

        The name may lack its folders or suffix, and differ in letter case or accents' encoding. Where several
        files fit, `hints` (the row's split or label) name the folder that is meant.
        """
        name = name.replace("\\", "/")
        if os.path.isfile(exact := os.path.join(self.root, name)):  # noqa: PTH113, PTH118 (hot loop, no raising)
            return exact
        for spelling in _spellings(name):
            if found := self._ending_with(spelling):
                break
        else:
            return None
        for hint in filter(None, hints):
            found = [file for file in found if _fold(hint) in _fold(file).split("/")[:-1]] or found
        if len(found) > 1:
            raise UserError(f"{name!r} could be {found[0]} or {found[1]}. Give its folder in the table.")
        return self.path(found[0])

    def _ending_with(self, name: str) -> list[str]:
        """Finds files by the end of their path, or a table's path from another machine by its end."""
        wanted = f"/{name}"
        candidates = self._by_name.get(name.rpartition("/")[2], [])
        return [file for key, file in candidates if key.endswith(wanted)] or [
            file for key, file in candidates if wanted.endswith(key) and (key.count("/") > 1 or self._is_flat)
        ]

    @cached_property
    def _is_flat(self) -> bool:
        return not any("/" in file for file in self.images)

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[str, str]]]:
        index = defaultdict(list)
        for file in self.images:
            folded = "/" + _fold(file)
            stem = folded.rpartition(".")[0]
            keys = {folded, stem, re.sub(r"/0+(?=\d+$)", "/", stem)}  # Tables drop the zeros that pad an id.
            for key in keys:
                index[key.rpartition("/")[2]].append((key, file))
        return index


def _fold(name: str) -> str:
    """Ignores letter case and the composition of accents, and reads bytes that are not UTF-8 as Latin-1."""
    repaired = re.sub("[\udc80-\udcff]", lambda byte: chr(ord(byte[0]) - 0xDC00), name)
    return unicodedata.normalize("NFC", repaired).casefold()


def _spellings(name: str) -> Iterator[str]:
    name = name.removeprefix("./")
    yield _fold(name)
    yield _fold(unquote(name))
    for encoding in ("cp1252", "latin-1"):  # Published lists hold UTF-8 names that were once read in these.
        yield _fold(name.encode(encoding, "replace").decode(errors="replace"))
