"""A folder with tables: a metadata file, a file for each split (SemArt, JSONL lists), or one list (ArtBench)."""

import os
from pathlib import Path

from ...errors import UserError, logger
from ..columns import SPLIT, NoImageColumn, usual_columns
from ..files import Folder
from ..labels import split_in_name
from ..listing import Listing, display_name, merge
from ..options import CorpusOptions
from ..tables import TABLE_SUFFIXES
from .catalogue import add_folder_columns, read_catalogue

_TABLES = rf"([^/]+/){{0,2}}[^/]+({'|'.join(TABLE_SUFFIXES)})"
# Predictions saved beside the images must never be taken for their labels.
_OUR_OUTPUTS = ({"score", "error"}, {"predictions"}, {"prediction", "leaked"}, {"digest", "split"})


def read_catalogued_folder(folder: Folder, options: CorpusOptions) -> Listing | None:
    listings = _find_catalogues(folder, options)
    if not listings:
        return None
    logger.info("Reading %s", ", ".join(listings))
    listing = merge(list(listings.values()))
    listed = {os.path.normpath(path) for path in listing.rows["image"].dropna()}
    listing.unlisted = [
        display_name(file) for file in folder.images if os.path.normpath(folder.path(file)) not in listed
    ]
    return add_folder_columns(listing, folder)


def _find_catalogues(folder: Folder, options: CorpusOptions) -> dict[str, Listing]:
    tables = folder.matching(_TABLES)
    if metadata := [file for file in tables if Path(file).stem.lower() == "metadata"]:
        if len({Path(file).parent for file in metadata}) < len(metadata):
            raise _ambiguous(metadata)
        return {file: read_catalogue(folder.root / file, options, folder) for file in metadata}
    if by_split := _describing(folder, [file for file in tables if split_in_name(Path(file).stem)], options):
        for file, listing in by_split.items():
            if not usual_columns(listing.rows, SPLIT):
                listing.rows["split"] = split_in_name(Path(file).stem)
        return by_split
    others = _describing(folder, [file for file in tables if not split_in_name(Path(file).stem)], options)
    if len(others) > 1:
        raise _ambiguous(list(others))
    return others


def _describing(folder: Folder, tables: list[str], options: CorpusOptions) -> dict[str, Listing]:
    """Tables about something else, such as a list of artists, are passed over. A damaged table is not."""
    listings = {}
    for file in tables:
        try:
            listing = read_catalogue(folder.root / file, options, folder)
        except NoImageColumn:
            continue
        if listing.rows["image"].notna().any() and not any(columns <= set(listing.rows) for columns in _OUR_OUTPUTS):
            listings[file] = listing
    return listings


def _ambiguous(tables: list[str]) -> UserError:
    return UserError(f"Several tables describe these images: {', '.join(tables)}. Pass one of them as DATA.")
