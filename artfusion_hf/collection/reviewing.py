"""Which works most need a person's eye, and the table that comes of it."""

import os
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

from ..data.labels import label_key, truth_table
from ..data.listing import display_name
from ..errors import UserError
from ..outputs import check_output, staged, write_csv
from .search import Collection

QUEUES = ("both", "uncertain", "mislabelled")
_EXCEL_CELL_CHARACTERS = 32_767


def review_queue(collection: Collection, kind: str = "both") -> list[int]:
    """Rows, most doubtful first, with one for each distinct image. Those already decided keep their place.

    `uncertain` goes by the lead of the model's first choice over its second, and puts works with no label first.
    `mislabelled` goes by the lead of that choice over the catalogue's label.
    """
    scores, works = collection.scores, collection.works
    second, first = np.sort(scores, axis=1)[:, -2:].T
    stated = truth_table(works["label"], collection.classes)
    doubt = np.where(stated.any(axis=1), first - (scores * stated).max(axis=1), 0)
    queues = {
        "uncertain": np.lexsort((first - second, works["label"].notna())).tolist(),
        "mislabelled": np.argsort(-doubt, kind="stable")[: np.count_nonzero(doubt)].tolist(),
    }
    rows = (
        queues.get(kind)
        if kind in queues
        else [row for row in chain(*zip_longest(*queues.values())) if row is not None]
    )
    digests, firsts = works["digest"].to_numpy(), dict[str, int]()
    for row in rows or ():
        firsts.setdefault(digests[row], row)
    return list(firsts.values())


def decide(collection: Collection, digest: str, label: str | None) -> None:
    """Saves at once. A label typed in another spelling becomes the one in use, and `None` takes a decision back."""
    if label is not None:
        in_use = (*collection.classes, *collection.confirmed.values(), *collection.works["label"].dropna().unique())
        label = next((name for name in in_use if label_key(name) == label_key(label)), " ".join(label.split()))
    collection.store.decide(digest, label)
    collection.confirmed = collection.store.decisions()


def export_catalogue(collection: Collection, output: str | os.PathLike[str], overwrite: bool = False) -> None:
    """`label` holds only what a person gave, so that training on the table never learns the model's own guesses."""
    output = Path(output)
    if output.suffix.lower() not in (".xlsx", ".csv"):
        raise UserError("The export must end in .xlsx or .csv.")
    if str(output.resolve()) in set(collection.works["source"]):
        raise UserError(f"{output} is the catalogue that was indexed. Export to another file.")
    check_output(output, overwrite, as_folder=False)
    rows = [_row(collection, row, work) for row, work in enumerate(collection.works.itertuples())]
    header = list(dict.fromkeys(chain.from_iterable(rows)))
    table: list[list[Any]] = [header, *([row.get(name) for name in header] for row in rows)]
    with staged(output.parent) as scratch:
        (_write_workbook if output.suffix.lower() == ".xlsx" else _write_text)(scratch / output.name, table)


def _row(collection: Collection, row: int, work: Any) -> dict[str, Any]:
    (label, source), scores = collection.label_of(row), collection.scores[row]
    ours = {
        "image": display_name(work.path),
        "label": None if source == "model" else label,
        "label_source": source,
        "model_label": collection.classes[scores.argmax()],
        "model_score": round(float(scores.max()), 4),
        "plausible": "; ".join(work.verdicts.get("plausible", ())),
        "is_artwork": work.verdicts.get("is_artwork"),
    }
    taken = {*ours, "file", "labels"}
    return ours | {f"catalogue_{name}" if name.lower() in taken else name: cell for name, cell in work.columns.items()}


def _write_text(path: Path, table: list[list[Any]]) -> None:
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as stream:  # Excel needs the mark.
        write_csv(stream, table)


def _write_workbook(path: Path, table: list[list[Any]]) -> None:
    if any(isinstance(value, str) and len(value) > _EXCEL_CELL_CHARACTERS for row in table for value in row):
        raise UserError(f"A cell is longer than Excel's {_EXCEL_CELL_CHARACTERS:,} characters. Export to .csv.")
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Catalogue")
    sheet.freeze_panes = "A2"

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", value))
        text.data_type = "s"  # Or what starts with = would be a formula.
        return text

    for row in table:
        sheet.append(list(map(cell, row)))
    workbook.save(path)
