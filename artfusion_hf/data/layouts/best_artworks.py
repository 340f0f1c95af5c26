"""Best Artworks of All Time: `images/<Artist>/` and `artists.csv`, whose `genre` holds each artist's styles."""

import re
import unicodedata

from ..files import Folder
from ..listing import Listing
from ..options import CorpusOptions
from ..tables import read_table
from .folders import read_folders


def read_best_artworks(folder: Folder, options: CorpusOptions) -> Listing | None:
    if "artists.csv" not in folder.files or not (folder.root / "images").is_dir():
        return None
    artists = read_table(folder.root / "artists.csv").rename(columns=str.lower)
    if not {"name", "genre"} <= set(artists):
        return None
    listing = read_folders(Folder(folder.root / "images"))  # Kaggle's `resized/` repeats the same paintings.
    if "label" not in listing.rows:
        return None
    rows = listing.rows
    styles = dict(zip(map(_letters, artists["name"].fillna("")), artists["genre"], strict=True))
    rows["artist"] = rows["label"]
    rows["style"] = rows["label"].map(lambda artist: styles.get(_letters(artist)), na_action="ignore")
    rows["file"] = "images/" + rows["file"]
    return listing


def _letters(name: str) -> str:
    """The table and the folders spell accents and spaces differently."""
    return re.sub("[^a-z]", "", unicodedata.normalize("NFKD", name).lower())
