"""Class folders, with or without split folders above or below them."""

import pandas as pd

from ..files import Folder
from ..labels import split_name
from ..listing import Listing, display_name


def read_folders(folder: Folder) -> Listing:
    rows = pd.DataFrame({"image": map(folder.path, folder.images), "file": map(display_name, folder.images)})
    return Listing(rows.astype(object).join(columns_from_folders(list(rows["file"]))))


def columns_from_folders(files: list[str]) -> pd.DataFrame:
    """Gives `split` and `label` where the folders tell them. File names play no part."""
    paths = [file.split("/")[:-1] for file in files]
    splits = [next(filter(None, map(split_name, path)), None) for path in paths]
    columns = {}
    # Beside other classes, a folder called `train` holds paintings of trains.
    nested = {split for split, path in zip(splits, paths, strict=True) if split and len(path) > 1}
    if all(splits) or len(nested) > 1:
        columns["split"] = splits
        paths = [[name for name in path if not split_name(name)] for path in paths]
    # The class is the first level at which the folders differ. Those above it only wrap the corpus.
    depth = 0
    while len({path[depth] for path in paths if len(path) > depth}) == 1 and any(len(p) > depth + 1 for p in paths):
        depth += 1
    labels = [path[depth] if len(path) > depth else None for path in paths]
    if any(labels):
        columns["label"] = labels
    return pd.DataFrame(columns, index=range(len(files)), dtype=object)
