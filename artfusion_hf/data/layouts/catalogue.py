"""One table that names images and says what they are."""

from pathlib import Path

import pandas as pd

from ...errors import UserError
from ...models.image_sources import is_url
from ..columns import IMAGE, LABEL, SPLIT, NoImageColumn, find_column, usual_columns
from ..files import Folder, is_image
from ..labels import split_in_name
from ..listing import Listing, display_name, entry_name
from ..options import CorpusOptions
from ..tables import read_table
from .folders import columns_from_folders


def read_catalogue(
    table: Path, options: CorpusOptions, folder: Folder | None = None, needs_images: bool = True
) -> Listing:
    """The images are looked for under the table's own folder, and then anywhere in `folder`."""
    is_semart = table.name.lower().startswith("semart_")
    rows = read_table(table, options.named_columns, ["utf_8", "latin_1"] if is_semart else None)
    column = _image_column(rows, options.image_column)
    if column is None:
        if needs_images or not usual_columns(rows, (tuple(options.texts),)):
            raise NoImageColumn(table, rows.columns)
        rows[column := "image"] = None
    beside = Folder(table.parent)
    places = [beside] if folder is None else [folder] if folder.root == beside.root else [beside, folder]
    named_split = split_in_name(table.stem)

    def locate(name: str, hints: list[str]) -> str | None:
        if not name or is_url(name):
            return name or None
        return next(filter(None, (place.locate(name, named_split, *hints) for place in places)), None)

    names = rows.pop(column).fillna("")
    paths = map(locate, names, rows[usual_columns(rows, SPLIT + LABEL)].fillna("").to_numpy().tolist())
    files = [name or entry_name(table.name, index + 1) for index, name in enumerate(names)]
    rows = rows.rename(columns={"image": "image_", "file": "file_"})
    return Listing(rows.assign(image=pd.Series(paths, dtype=object), file=pd.Series(files, dtype=object)))


def add_folder_columns(listing: Listing, folder: Folder) -> Listing:
    """Folders give the split or the label where the table has none."""
    found = listing.rows["image"].dropna()
    if all(path.startswith(folder.path("")) for path in found):
        inside = [display_name(path.removeprefix(folder.path(""))) for path in found]
        from_folders = columns_from_folders(inside).set_axis(found.index)
        for column, role in (("split", SPLIT), ("label", LABEL[:2])):
            if column in from_folders and from_folders[column].nunique() > 1 and not usual_columns(listing.rows, role):
                listing.rows[column] = from_folders[column]
    return listing


def _image_column(rows: pd.DataFrame, given: str | None) -> str | None:
    """Prefers the columns that hold file names, whatever they are called, to those that only have a usual name."""
    if given:
        return find_column(rows, IMAGE, "--image-column", given)
    named = [column for column in rows if rows[column].dropna().head(200).map(is_image).astype(float).mean() > 0.5]
    local = [column for column in named if not is_url(rows[column].dropna().iloc[0])] or named
    if len(local) == 1:
        return local[0]
    found = find_column(local or rows, IMAGE, "--image-column")
    if local and not found:
        raise UserError(f"Any of the columns {', '.join(local)} could name the images. Choose with --image-column.")
    return found
