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
    if predictor.config.plausible_thresholds and not first.is_multi_label:
        columns.append("plausible")
    if any(runtime.model.artwork is not None for runtime in predictor.runtimes):
        columns.append("is_artwork")
    return [*columns, "error"]


def csv_row(record: dict[str, Any], columns: list[str]) -> list[Any]:
    others = [answers[0] for answers in record.get("other_labels", {}).values()]
    ranked = (*record.get("predictions", ()), *others)
    cells = [cell for item in ranked for cell in (item["label"], round(item["score"], 6))]
    for said in record.get("branches", {}).values():
        cells += [said["label"], round(said["score"], 6), round(said["weight"], 6)] if said else ["", "", 0]
    last = {
        "plausible": "; ".join(record.get("plausible", ())),
        "is_artwork": record.get("is_artwork", ""),
        "error": record.get("error") or record.get("image_error", ""),
    }
    ending = [last[name] for name in columns[-len(last) :] if name in last]
    return [record["file"], *(cells or [""] * (len(columns) - 1 - len(ending))), *ending]
