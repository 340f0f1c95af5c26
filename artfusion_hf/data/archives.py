"""Unpacks zip archives into the cache, once, and within limits."""

import hashlib
import shutil
import zlib
from contextlib import suppress
from pathlib import Path, PurePosixPath, PureWindowsPath
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile, ZipInfo

from ..errors import UserError
from ..workers import progress
from .cache import cache_folder, require_space
from .files import is_image, is_junk
from .listing import MAX_ROWS

MAX_EXPANDED_BYTES = 500 * 10**9
MAX_EXPANSION = 100
_ALWAYS_ALLOWED_BYTES = 500 * 10**6
_UTF8_FLAG = 0x800


def unpack(archive: Path) -> Path:
    """Returns a folder with the archive's files."""
    try:
        with ZipFile(archive) as zipped:
            entries = {_safe_name(entry, archive): entry for entry in zipped.infolist() if not entry.is_dir()}
            entries = {name: entry for name, entry in entries.items() if not any(map(is_junk, name.parts))}
            # The time tells a damaged download from the good one that replaces it, whose checksums are the same.
            listed = [(str(name), entry.CRC, entry.file_size) for name, entry in entries.items()]
            contents = repr((listed, archive.stat().st_mtime_ns))
            folder = cache_folder("archives") / hashlib.sha256(contents.encode()).hexdigest()[:32]
            if not folder.exists():
                _check_size(archive, list(entries.values()), folder.parent)
                _extract(zipped, entries, folder)
    except (
        BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
    ) as error:  # A password or an unknown compression is a RuntimeError.
        raise UserError(f"Cannot unpack {archive}: {error}") from error
    return folder


def _safe_name(entry: ZipInfo, archive: Path) -> PurePosixPath:
    name = entry.filename
    if not entry.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):  # macOS writes UTF-8 names without saying so.
            name = name.encode("cp437").decode()
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or PureWindowsPath(name).drive:
        raise UserError(f"Cannot unpack {archive}: the entry {name!r} points outside the archive.")
    return path


def _check_size(archive: Path, entries: list[ZipInfo], cache: Path) -> None:
    size = sum(entry.file_size for entry in entries)
    limit = min(MAX_EXPANDED_BYTES, max(_ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * archive.stat().st_size))
    if size > limit or len(entries) > MAX_ROWS:
        raise UserError(
            f"{archive} expands to {size / 1e9:.1f} GB in {len(entries):,} files. The limit for an archive of its "
            f"size is {limit / 1e9:.1f} GB in {MAX_ROWS:,} files. If you trust it, unpack it yourself."
        )
    require_space(cache, size, f"Unpacking {archive.name}")


def _extract(zipped: ZipFile, entries: dict[PurePosixPath, ZipInfo], folder: Path) -> None:
    with TemporaryDirectory(dir=folder.parent) as scratch:
        files = Path(scratch, "files")
        files.mkdir()
        for name, entry in progress(entries.items(), "Unpacking"):
            (files / name).parent.mkdir(parents=True, exist_ok=True)
            with (files / name).open("wb") as target:
                try:
                    with zipped.open(entry) as source:
                        shutil.copyfileobj(source, target)
                except (BadZipFile, zlib.error, EOFError):
                    if not is_image(name.name):
                        raise
                    target.truncate(0)  # It will be named and skipped, like any other broken image.
        if not folder.exists():  # Another process may have finished first.
            files.rename(folder)
