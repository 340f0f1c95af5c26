import json
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any, Literal, TextIO

import typer

from ..errors import Skipped, UserError, announce, printable
from ..inference.startup import quick_imports
from ..outputs import check_output, open_text, write_csv
from . import options

Format = Literal["table", "jsonl", "csv"]


def predict(
    inputs: Annotated[list[str] | None, typer.Argument(help="Image files, folders, URLs, or tables of them.")] = None,
    models: options.Models = None,
    tta: options.Tta = False,
    top_k: Annotated[int, typer.Option(min=1, help="How many labels to give for each image.")] = 5,
    format: Annotated[Format | None, typer.Option(help="By default a table, or as the --output suffix says.")] = None,
    output: Annotated[Path | None, typer.Option(help="Write to this file instead of the terminal.")] = None,
    overwrite: options.Overwrite = False,
    resume: Annotated[
        bool, typer.Option("--resume", help="Finish the CSV or JSONL --output of a stopped run.")
    ] = False,
    image_column: Annotated[str | None, typer.Option(help="A table's column of images.")] = None,
    text: Annotated[
        list[str] | None, typer.Option(help="For a text-image model: the catalogue text or, of a table, its column.")
    ] = None,
) -> None:
    """Label paintings."""
    inputs = inputs or []
    style = format or (output.suffix.lower().removeprefix(".") if output else "table")
    if resume and (overwrite or output is None or style not in ("csv", "jsonl")):
        raise UserError("--resume needs an --output in CSV or JSONL, and no --overwrite.")
    if output:
        check_output(output, overwrite or resume, as_folder=False)
        if output.resolve() in (Path(name).resolve() for name in inputs):
            raise typer.BadParameter("it is also an input", param_hint="--output")

    with quick_imports():
        from ..inference.inputs import expand_inputs
        from ..inference.predictor import Predictor
        from ..inference.records import csv_columns
        from ..inference.resuming import Finished, keep_finished
        from ..workers import progress

    predictor = Predictor(models or "base", tta)
    images = expand_inputs(inputs, image_column, text or (), predictor.text_columns(wanted=bool(text)))
    columns = csv_columns(predictor, top_k) if style == "csv" else []
    done = keep_finished(output, [image.file for image in images], columns) if output and resume else Finished()
    records: Iterable[dict[str, Any]] = predictor.predict(images[done.count :], top_k)
    if output or not sys.stdout.isatty():
        records = progress(records, "Predicting", len(images) - done.count)
    announce(done.skipped)
    failed = bool(done.skipped)
    with open_text(output, "a" if resume else "w") if output else nullcontext(sys.stdout) as stream:
        if columns and not done.count:
            write_csv(stream, [columns])
        for record in records:
            _write(stream, record, style, columns)
            if "error" in record:
                announce([Skipped(record["file"], record["error"])])
            elif "image_error" in record:
                announce([Skipped(record["file"], f"{record['image_error']}, so only its text is used")])
            failed |= "error" in record or "image_error" in record
    raise typer.Exit(int(failed))


def _write(stream: TextIO, record: dict[str, Any], style: str, columns: list[str]) -> None:
    from ..inference.records import csv_row

    ranked = record.get("predictions", [])
    others = {name: answers[0] for name, answers in record.get("other_labels", {}).items()}
    branches = record.get("branches", {})
    if style == "jsonl":
        print(json.dumps(record), file=stream)
    elif style == "csv":
        write_csv(stream, [csv_row(record, columns)])
    elif ranked:
        print(printable(record["file"]), file=stream)
        for item in ranked:
            print(f"  {item['score']:6.1%}  {printable(item['label'])}", file=stream)
        if "plausible" in record:
            print(printable(f"  plausible: {', '.join(record['plausible'])}"), file=stream)
        for name, item in others.items():
            print(printable(f"  {name}: {item['label']} ({item['score']:.1%})"), file=stream)
        for name, said in branches.items():
            verdict = said and f"{said['label']} ({said['score']:.1%}), with {said['weight']:.0%} of the weight"
            print(printable(f"  from the {name}: {verdict or 'nothing to read'}"), file=stream)
        if not record.get("is_artwork", True):
            print("  This may not be an artwork.", file=stream)
    stream.flush()
