"""BAM!: a SQLite file of crowd labels, beside the images that the user has fetched."""

import sqlite3
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import pandas as pd

from ...errors import UserError
from ..files import Folder
from ..listing import Listing, display_name
from ..options import CorpusOptions

_POSITIVES = """
    SELECT modules.mid, src, attribute FROM modules JOIN crowd_labels ON modules.mid = crowd_labels.mid
    WHERE label = 'positive'
"""


def read_bam(folder: Folder, options: CorpusOptions) -> Listing | None:
    databases = folder.matching(r"[^/]+\.sqlite3?")
    return read_bam_database(folder.root / databases[0], folder) if databases else None


def read_bam_database(database: Path, folder: Folder) -> Listing | None:
    """Images are named by `mid` or as in their URL. `media`, `content` and `emotion` are set where one is positive."""
    try:
        with closing(sqlite3.connect(f"{database.absolute().as_uri()}?mode=ro&immutable=1", uri=True)) as connection:
            tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
            if not {"modules", "crowd_labels"} <= tables:
                return None
            attributes = defaultdict(set)
            for mid, url, attribute in connection.execute(_POSITIVES):
                attributes[str(mid)].add(attribute)
                attributes[Path(url or "").stem].add(attribute)
    except sqlite3.Error as error:
        raise UserError(f"Cannot read {database}: {error}") from error
    rows = []
    for file in folder.images:
        row = {"image": folder.path(file), "file": display_name(file)}
        for kind in ("media", "content", "emotion"):
            found = [name for name in attributes.get(Path(file).stem, ()) if name.startswith(f"{kind}_")]
            row[kind] = found[0].removeprefix(f"{kind}_") if len(found) == 1 else ""
        rows.append(row)
    return Listing(pd.DataFrame(rows, dtype=object))
