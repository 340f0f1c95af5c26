"""Best Artworks of All Time: `images/<Artist>/` and `artists.csv`, whose `genre` holds each artist's styles."""

import json

from ..files import Folder
from ..labels import letters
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
    known = artists[["name", "genre"]].dropna().to_numpy()
    styles = {letters(name): json.dumps(genre.split(",")) for name, genre in known}
    rows["artist"] = rows["label"]
    rows["style"] = rows["label"].map(lambda artist: styles.get(letters(artist)), na_action="ignore")
    rows["file"] = "images/" + rows["file"]
    return listing
