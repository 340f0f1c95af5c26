"""The page on which a curator accepts or corrects labels from the keyboard."""

import html
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gradio as gr
import numpy as np

from ..collection.pictures import thumbnail
from ..collection.reviewing import QUEUES, decide, export_catalogue, review_queue
from ..collection.search import Collection
from ..data.labels import is_missing
from ..evaluation.plots import display_label
from .parts import plain_errors, refusal, trust_notes
from .serving import page, serve

_CHOICES, _NEIGHBOURS = 5, 4
_KEYS = """<script>
document.addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("textarea, input:not([type=radio])")) return event.key === "Escape" && event.target.blur();
  const control = event.key === "/"
    ? document.querySelector("#other input")
    : document.getElementById("key-" + (event.key === "Enter" ? "1" : event.key.toLowerCase()));
  if (!control) return;
  event.preventDefault();
  event.key === "/" ? control.focus() : control.click();
});
</script>"""


@dataclass
class Visit:
    """One browser tab's course through the queue. `decided` is in order, for undoing."""

    skipped: set[str] = field(default_factory=set)
    decided: list[str] = field(default_factory=list)


class Review:
    """Each action names the work that was on the screen, so a key pressed early cannot label the next one."""

    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self.digests = collection.works["digest"].to_numpy()
        self.rows = {digest: row for row, digest in enumerate(self.digests)}
        self.queue = cache(partial(review_queue, collection))
        self.choices = min(_CHOICES, len(collection.classes))

    def act(self, action: int | str, digest: str, kind: str, visit: Visit, typed: str | None) -> tuple[Any, ...]:
        with plain_errors():
            if action == "undo" and visit.decided:
                decide(self.collection, digest := visit.decided.pop(), None)
                return self.show(self.rows[digest], kind)
            if action == "skip":
                visit.skipped.add(digest)
            elif digest in self.rows and (label := self._label(action, self.rows[digest], typed)):
                decide(self.collection, digest, label)
                visit.decided.append(digest)
        passed = self.collection.confirmed.keys() | visit.skipped
        return self.show(next((row for row in self.queue(kind) if self.digests[row] not in passed), None), kind)

    def _label(self, action: int | str, row: int, typed: str | None) -> str | None:
        if isinstance(action, int):
            return self.collection.classes[self._ranking(row)[action]]
        if action == "type" and (not typed or is_missing(typed)):
            raise refusal("Type a label, or skip this work.")
        return {"keep": self.collection.works["label"].iat[row], "type": typed}.get(action)

    def _ranking(self, row: int) -> np.ndarray:
        return np.argsort(-self.collection.scores[row], kind="stable")[: self.choices]

    def show(self, row: int | None, kind: str) -> tuple[Any, ...]:
        collection, confirmed = self.collection, self.collection.confirmed
        left = sum(digest not in confirmed for digest in self.digests[self.queue(kind)])
        status = f"{len(confirmed.keys() & self.rows.keys()):,} confirmed and saved, {left:,} left in this queue."
        if row is None:
            about = f"<p>{status}</p><h3>That is all{', but for those that you skipped' * bool(left)}.</h3>"
            return "", None, about, None, None, *[gr.Button(interactive=False)] * (self.choices + 1)
        work, scores = collection.works.iloc[row], collection.scores[row]
        others = collection.labelled()
        neighbours = collection.nearest(
            collection.vectors[row], _NEIGHBOURS, others[self.digests[others] != work["digest"]]
        )
        choices = [
            gr.Button(f"{key}: {display_label(collection.classes[index])} ({scores[index]:.0%})", interactive=True)
            for key, index in enumerate(self._ranking(row), start=1)
        ]
        keep = (
            f"K: keep the catalogue's {display_label(work['label'])}"
            if work["label"]
            else "K: the catalogue has no label"
        )
        evidence = [(thumbnail(match["path"], 240), display_label(match["label"])) for match in neighbours]
        picture, about = (
            thumbnail(work["path"], 1000),
            f"<p>{status}</p>{_describe(work)}{trust_notes(work['verdicts'])}",
        )
        return (
            work["digest"],
            picture,
            about,
            evidence,
            None,
            *choices,
            gr.Button(keep, interactive=bool(work["label"])),
        )

    def export(self) -> str:
        with plain_errors(), TemporaryDirectory() as scratch:
            export_catalogue(self.collection, path := Path(scratch, "catalogue.xlsx"))
            return gr.processing_utils.save_file_to_cache(path, gr.utils.get_upload_folder())


def _describe(work: Any) -> str:
    cells = (f"{name}: {value[:200]}" for name, value in work["columns"].items() if value and name != "file")
    lines = {"h3": work["file"], "small": " · ".join(cells)}
    return "".join(f"<{tag} style='overflow-wrap: anywhere'>{html.escape(text)}</{tag}>" for tag, text in lines.items())


def build_review(collection: Collection) -> gr.Blocks:
    review = Review(collection)
    with page("Review") as blocks:
        visit, digest = gr.State(Visit()), gr.Textbox(visible="hidden")
        with gr.Row():
            with gr.Column(scale=3):
                picture = gr.Image(
                    show_label=False, interactive=False, height=520, format="jpeg", buttons=["fullscreen"]
                )
                evidence = gr.Gallery(
                    label="Nearest labelled works",
                    columns=_NEIGHBOURS,
                    height=200,
                    format="jpeg",
                    buttons=[],
                    object_fit="contain",
                )
            with gr.Column(scale=2):
                kind = gr.Radio(QUEUES, value=QUEUES[0], label="Queue")
                about = gr.HTML(elem_id="about")
                buttons: dict[int | str, gr.Button] = {
                    rank: gr.Button(elem_id=f"key-{rank + 1}", size="md", variant="secondary" if rank else "primary")
                    for rank in range(review.choices)
                }
                buttons["keep"] = gr.Button(elem_id="key-k", size="md")
                other = gr.Textbox(
                    placeholder="/ for another label, then Enter", container=False, max_lines=1, elem_id="other"
                )
                with gr.Row():
                    buttons["skip"] = gr.Button("S: skip", elem_id="key-s", size="md", min_width=80)
                    buttons["undo"] = gr.Button("U: undo", elem_id="key-u", size="md", min_width=80)
                    export = gr.Button("Export", size="md", min_width=80)
                table = gr.File(show_label=False, interactive=False, height=60, visible=False, elem_id="table")

        inputs, outputs = (
            [digest, kind, visit, other],
            [digest, picture, about, evidence, other, *list(buttons.values())[:-2]],
        )
        quiet = {"api_visibility": "private", "show_progress": "hidden", "concurrency_id": "review"}
        for action, button in buttons.items():
            button.click(partial(review.act, action), inputs, outputs, **quiet)
        other.submit(partial(review.act, "type"), inputs, outputs, **quiet).success(
            None, js="() => document.activeElement.blur()"
        )
        gr.on([blocks.load, kind.change], partial(review.act, "look"), inputs, outputs, **quiet)
        export.click(lambda: gr.File(review.export(), visible=True), None, table, **quiet)
    return blocks


def launch_review(collection: Collection, port: int | None = None, **settings: Any) -> gr.Blocks:
    blocks = build_review(collection)
    serve(blocks, port=port, head=_KEYS, footer_links=[], **settings)
    return blocks
