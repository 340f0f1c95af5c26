import json
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any, Literal, TextIO

import typer

from ..errors import Skipped, announce, printable
from ..outputs import check_output, open_text, write_csv
from . import options

Format = Literal["table", "jsonl", "csv"]
_BRANCH_COLUMNS = ("image_label", "image_score", "image_weight", "text_label", "text_score", "text_weight")


def predict(
    inputs: Annotated[list[str] | None, typer.Argument(help="Image files, folders, URLs, or tables of them.")] = None,
    models: options.Models = None,
    tta: options.Tta = False,
    top_k: Annotated[int, typer.Option(min=1, help="How many labels to give for each image.")] = 5,
    format: Annotated[Format | None, typer.Option(help="By default a table, or as the --output suffix says.")] = None,
    output: Annotated[Path | None, typer.Option(help="Write to this file instead of the terminal.")] = None,
    overwrite: options.Overwrite = False,
    image_column: Annotated[str | None, typer.Option(help="A table's column of images.")] = None,
    text: Annotated[
        list[str] | None, typer.Option(help="For a text-image model: the catalogue text or, of a table, its column.")
    ] = None,
) -> None:
    """Label paintings."""
    from ..inference.inputs import expand_inputs

    inputs = inputs or []
    if output:
        check_output(output, overwrite, as_folder=False)
        if output.resolve() in (Path(name).resolve() for name in inputs):
            raise typer.BadParameter("it is also an input", param_hint="--output")

    from ..inference.predictor import Predictor
    from ..workers import progress

    predictor = Predictor(models or "base", tta)
    images = expand_inputs(inputs, image_column, text or (), predictor.text_columns(wanted=bool(text)))
    first, *others = predictor.heads
    ranks = range(2, min(top_k, len(first.classes)) + 1)
    columns = ["label", "score", *(f"{name}_{rank}" for rank in ranks for name in ("label", "score"))]
    columns += [column for head in others for column in (head.name, f"{head.name}_score")]
    columns += _BRANCH_COLUMNS if predictor.reader else ()
    records: Iterable[dict[str, Any]] = predictor.predict(images, top_k)
    if output or not sys.stdout.isatty():
        records = progress(records, "Predicting", len(images))
    style = format or (output.suffix.lower().removeprefix(".") if output else "table")
    failed = False
    with open_text(output) if output else nullcontext(sys.stdout) as stream:
        if style == "csv":
            write_csv(stream, [["file", *columns, "error"]])
        for record in records:
            _write(stream, record, style, len(columns))
            if "error" in record:
                announce([Skipped(record["file"], record["error"])])
            elif "image_error" in record:
                announce([Skipped(record["file"], f"{record['image_error']}, so only its text is used")])
            failed |= "error" in record or "image_error" in record
    raise typer.Exit(int(failed))


def _write(stream: TextIO, record: dict[str, Any], style: str, width: int) -> None:
    ranked = record.get("predictions", [])
    others = {name: answers[0] for name, answers in record.get("other_labels", {}).items()}
    branches = record.get("branches", {})
    if style == "jsonl":
        print(json.dumps(record), file=stream)
    elif style == "csv":
        cells = [cell for item in (*ranked, *others.values()) for cell in (item["label"], round(item["score"], 6))]
        for said in branches.values():
            cells += [said["label"], round(said["score"], 6), round(said["weight"], 6)] if said else ["", "", 0]
        error = record.get("error") or record.get("image_error", "")
        write_csv(stream, [[record["file"], *(cells or [""] * width), error]])
    elif ranked:
        print(printable(record["file"]), file=stream)
        for item in ranked:
            print(f"  {item['score']:6.1%}  {printable(item['label'])}", file=stream)
        for name, item in others.items():
            print(printable(f"  {name}: {item['label']} ({item['score']:.1%})"), file=stream)
        for name, said in branches.items():
            verdict = said and f"{said['label']} ({said['score']:.1%}), with {said['weight']:.0%} of the weight"
            print(printable(f"  from the {name}: {verdict or 'nothing to read'}"), file=stream)
    stream.flush()
