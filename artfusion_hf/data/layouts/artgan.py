"""WikiArt as ArtGAN lists it: `{style,genre,artist}_{train,val}.csv` of `path,index`, and `*_class.txt`."""

import re
from pathlib import Path

import pandas as pd

from ...errors import UserError
from ..artists import artists_from_names
from ..files import Folder
from ..labels import split_name
from ..listing import Listing
from ..options import CorpusOptions
from ..tables import read_text

_TASKS = ("style", "genre", "artist")


def read_artgan(folder: Folder, options: CorpusOptions) -> Listing | None:
    """Each task has its own split, so the label decides which is used."""
    tasks = {task: rows for task in _TASKS if (rows := _read_task(folder, task)) is not None}
    if not tasks:
        return None
    main = options.task if options.task in tasks else next(iter(tasks))
    rows = tasks.pop(main)
    for task, other in tasks.items():
        rows[task] = rows["file"].map(dict(zip(other["file"], other[task], strict=True)))
    # The artist list covers only the 23 most prolific, while the file names cover everyone.
    if main != "artist" and (artists := artists_from_names(rows["file"])) is not None:
        rows["artist"] = artists
    return Listing(rows.assign(image=[folder.locate(file) for file in rows["file"]]).astype(object))


def _read_task(folder: Folder, task: str) -> pd.DataFrame | None:
    classes = folder.matching(rf"(.*/)?{task}_class(\.txt)?")
    lists = folder.matching(rf"(.*/)?{task}_(train|val)(\.csv)?")
    if not classes or not lists:
        return None
    names = dict(re.findall(r"(\d+)\s+(.*\S)", read_text(folder.root / classes[0])))
    rows = []
    for file in lists:
        split = split_name(Path(file).stem.rpartition("_")[2])
        for line in filter(str.strip, re.split("[\r\n]+", read_text(folder.root / file))):
            path, _, index = line.strip().rpartition(",")
            if index not in names:
                raise UserError(f"{file} has the line {line!r}, which does not end in an index from {classes[0]}.")
            rows.append({"file": path.rstrip(",").strip('"'), task: names[index], "split": split})
    return pd.DataFrame(rows, dtype=object)
