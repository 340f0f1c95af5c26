"""A prediction as a row of a table."""

from typing import Any

from ..models.heads import BRANCHES
from .predictor import Predictor


def csv_columns(predictor: Predictor, top_k: int) -> list[str]:
    first, *others = predictor.heads
    ranks = range(2, min(top_k, len(first.classes)) + 1)
    columns = ["file", "label", "score", *(f"{name}_{rank}" for rank in ranks for name in ("label", "score"))]
    columns += [column for head in others for column in (head.name, f"{head.name}_score")]
    if predictor.reader:
        columns += [f"{branch}_{name}" for branch in BRANCHES for name in ("label", "score", "weight")]
    return [*columns, "error"]


def csv_row(record: dict[str, Any], columns: list[str]) -> list[Any]:
    others = [answers[0] for answers in record.get("other_labels", {}).values()]
    ranked = (*record.get("predictions", ()), *others)
    cells = [cell for item in ranked for cell in (item["label"], round(item["score"], 6))]
    for said in record.get("branches", {}).values():
        cells += [said["label"], round(said["score"], 6), round(said["weight"], 6)] if said else ["", "", 0]
    error = record.get("error") or record.get("image_error", "")
    return [record["file"], *(cells or [""] * (len(columns) - 2)), error]
