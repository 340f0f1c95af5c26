"""Decides what a source is, and hands it to the reader of its layout."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from datasets import Dataset, DatasetDict, IterableDataset, IterableDatasetDict

from ..errors import UserError
from .archives import unpack
from .files import Folder, is_image, is_junk
from .hub_datasets import download_dataset, stream_dataset
from .labels import split_in_name, split_name
from .layouts.arrow import read_datasets, read_parquet, read_parquet_folder
from .layouts.artgan import read_artgan
from .layouts.bam import read_bam, read_bam_database
from .layouts.best_artworks import read_best_artworks
from .layouts.catalogue import add_folder_columns, read_catalogue
from .layouts.catalogued_folder import read_catalogued_folder
from .layouts.folders import read_folders
from .layouts.painting91 import read_painting91
from .listing import Listing, display_name, merge
from .options import CorpusOptions
from .tables import TABLE_SUFFIXES

Source: TypeAlias = str | os.PathLike[str] | Dataset | DatasetDict | IterableDataset | IterableDatasetDict

_HUB_ID = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:@(.+))?")
_README_PICTURES = 3  # A folder of archives may hold a few pictures that are not its corpus.
_FOLDER_READERS: tuple[Callable[[Folder, CorpusOptions], Listing | None], ...] = (
    read_artgan,
    read_painting91,
    read_bam,
    read_best_artworks,
    read_parquet_folder,
    read_catalogued_folder,
)


def read_source(source: Source, options: CorpusOptions) -> Listing:
    if isinstance(source, Dataset | IterableDataset):
        source = DatasetDict(train=source)
    if isinstance(source, Mapping):
        return read_datasets(source, options)
    path = Path(source).expanduser()
    if path.exists():
        return read_path(path, options)
    hub_id = _HUB_ID.fullmatch(source) if isinstance(source, str) else None
    if not hub_id or path.suffix.lower() in (*TABLE_SUFFIXES, ".zip"):
        raise UserError(f"There is no file or folder {source}.")
    repo, revision = hub_id[1], options.revision or hub_id[2]
    streamed = stream_dataset(repo, revision, options) if options.streaming else None
    return streamed or _read_folder(download_dataset(repo, revision), options)


def source_name(source: Source) -> str:
    """A name for reports and cards, which must not give away where files lie."""
    if not isinstance(source, str | os.PathLike):
        return "a dataset"
    return display_name(Path(source).resolve().name) if Path(source).expanduser().exists() else str(source)


def read_path(path: Path, options: CorpusOptions) -> Listing:
    suffix, beside = path.suffix.lower(), Folder(path.parent)
    if path.is_dir():
        return _read_folder(path, options)
    if suffix == ".zip":
        return _read_folder(unpack(path), options)
    if suffix == ".parquet":
        return read_parquet([path.name], lambda _: path.open("rb"), options, beside)
    if suffix in (*TABLE_SUFFIXES, ".txt"):
        return add_folder_columns(read_catalogue(path, options), beside)
    if suffix in (".sqlite", ".sqlite3", ".db") and (listing := read_bam_database(path, beside)):
        return listing
    raise UserError(f"{path} is not a corpus. Give a folder, a zip archive, Parquet, or CSV, TSV, JSONL or xlsx.")


def _read_folder(root: Path, options: CorpusOptions, may_unpack: bool = True) -> Listing:
    folder = Folder(root)
    entries = [entry for entry in root.iterdir() if not is_junk(entry.name)]
    # An archive usually wraps its corpus in one folder. A lone folder of images is a class instead.
    is_wrapped = len(entries) == 1 and entries[0].is_dir() and not split_name(entries[0].name)
    if is_wrapped and not all(file.count("/") == 1 and is_image(file) for file in folder.files):
        return _read_folder(entries[0], options, may_unpack)
    archives = folder.matching(r".*\.zip")
    if may_unpack and archives and not folder.matching(r".*\.parquet") and len(folder.images) <= _README_PICTURES:
        return _read_archives(folder, archives, options)
    for reader in _FOLDER_READERS:
        if listing := reader(folder, options):
            return listing
    return read_folders(folder)


def _read_archives(folder: Folder, archives: list[str], options: CorpusOptions) -> Listing:
    """Reads an archive for each split, as Roboflow exports them, or a table with the archives of its images."""
    by_split = {file: split for file in archives if (split := split_in_name(Path(file).stem))}
    # Those exports add `valid-mini.zip`, a sample of `valid.zip`.
    by_split = {file: split for file, split in by_split.items() if "mini" not in Path(file).stem.lower()}
    if not by_split:
        if len(archives) > 1:
            raise UserError(f"{folder.root} holds several archives: {', '.join(archives)}. Pass one as DATA.")
        images = unpack(folder.root / archives[0])
        tables = [file for file in folder.files if Path(file).stem.lower() == "metadata"]
        if tables:
            return read_catalogue(folder.root / tables[0], options, Folder(images))
        return _read_folder(images, options, may_unpack=False)
    listings = []
    for file, split in by_split.items():
        listing = _read_folder(unpack(folder.root / file), options, may_unpack=False)
        listings.append(replace(listing, rows=listing.rows.assign(split=split, file=f"{file}/" + listing.rows["file"])))
    return merge(listings)
