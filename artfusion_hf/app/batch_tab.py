"""Many files in, a table out."""

import io
from pathlib import Path
from typing import Any

import gradio as gr

from ..inference.inputs import Input
from ..inference.records import csv_columns, csv_row
from ..outputs import write_csv
from .engines import Engines
from .parts import TOP_K, refusal

MAX_FILES = 1000


def batch_tab(engines: Engines) -> None:
    gr.Markdown(f"Up to {MAX_FILES:,} files. For a whole collection, use `artfusion predict`.")
    files = gr.File(label="Paintings", file_count="multiple", height=200, elem_id="many")
    button = gr.Button("Label them", variant="primary")
    download = gr.File(label="Labels", interactive=False, visible=False, elem_id="csv")
    table = gr.Dataframe(
        headers=["File", "Label", "Score", "Error"], interactive=False, wrap=True, buttons=[], elem_id="table"
    )

    def classify_many(paths: list[str] | None, progress: gr.Progress = gr.Progress()) -> tuple[Any, ...]:  # noqa: B008
        """A CSV file of the paintings' labels, as `artfusion predict` writes it."""
        if not paths or len(paths) > MAX_FILES:
            raise refusal(f"Choose from 1 to {MAX_FILES:,} files.")
        inputs = [Input(Path(path).name, str(path)) for path in paths]
        records = list(progress.tqdm(engines.predictor.predict(inputs, TOP_K), total=len(inputs), unit="files"))
        columns, content = csv_columns(engines.predictor, TOP_K), io.StringIO()
        write_csv(content, [columns, *(csv_row(record, columns) for record in records)])
        # Gradio names the folder after the content, and deletes it in time. Excel needs the mark to read UTF-8.
        saved = gr.processing_utils.save_bytes_to_cache(
            content.getvalue().encode("utf-8-sig"), "labels.csv", download.GRADIO_CACHE
        )
        return saved, list(map(_summary, records))

    done = button.click(classify_many, files, [download, table], api_name="classify_many", show_progress_on=table)
    done.success(lambda: gr.File(visible=True), None, download, api_visibility="private")


def _summary(record: dict[str, Any]) -> list[str]:
    if "error" in record:
        return [record["file"], "", "", record["error"]]
    best = record["predictions"][0]
    return [record["file"], best["label"], f"{best['score']:.0%}", ""]
