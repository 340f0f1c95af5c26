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


def predict(
    inputs: Annotated[list[str], typer.Argument(help="Image files, folders, URLs, or tables of them.")],
    model: options.Model = "base",
    top_k: Annotated[int, typer.Option(min=1, help="How many labels to give for each image.")] = 5,
    format: Annotated[Format | None, typer.Option(help="By default a table, or as the --output suffix says.")] = None,
    output: Annotated[Path | None, typer.Option(help="Write to this file instead of the terminal.")] = None,
    overwrite: options.Overwrite = False,
    image_column: options.ImageColumn = None,
) -> None:
    """Label paintings."""
    from ..inference.inputs import expand_inputs

    if output:
        check_output(output, overwrite, as_folder=False)
        if output.resolve() in (Path(name).resolve() for name in inputs):
            raise typer.BadParameter("it is also an input", param_hint="--output")
    images = expand_inputs(inputs, image_column)

    from ..inference import predictions
    from ..inference.loading import load_runtime
    from ..workers import progress

    runtime = load_runtime(model)
    top_k = min(top_k, runtime.model.config.num_labels)
    records: Iterable[dict[str, Any]] = predictions.predict(runtime, images, top_k)
    if output or not sys.stdout.isatty():
        records = progress(records, "Predicting", len(images))
    style = format or (output.suffix.lower().removeprefix(".") if output else "table")
    failed = False
    with open_text(output) if output else nullcontext(sys.stdout) as stream:
        if style == "csv":
            ranked = [f"{name}_{rank}" for rank in range(2, top_k + 1) for name in ("label", "score")]
            write_csv(stream, [["file", "label", "score", *ranked, "error"]])
        for record in records:
            _write(stream, record, style, top_k)
            if "error" in record:
                failed = True
                announce([Skipped(record["file"], record["error"])])
    raise typer.Exit(int(failed))


def _write(stream: TextIO, record: dict[str, Any], style: str, top_k: int) -> None:
    ranked = record.get("predictions", [])
    if style == "jsonl":
        print(json.dumps(record), file=stream)
    elif style == "csv":
        cells = [cell for item in ranked for cell in (item["label"], round(item["score"], 6))] or [""] * 2 * top_k
        write_csv(stream, [[record["file"], *cells, record.get("error", "")]])
    elif ranked:
        print(printable(record["file"]), file=stream)
        for item in ranked:
            print(f"  {item['score']:6.1%}  {printable(item['label'])}", file=stream)
    stream.flush()
