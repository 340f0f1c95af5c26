"""From a source to a model folder with its card and report."""

import hashlib
import logging
import os
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from transformers import PreTrainedConfig, PreTrainedModel

from ..data.loading import read_corpus
from ..data.options import CorpusOptions
from ..data.sources import Source, source_name
from ..errors import UserError, announce, logger
from ..evaluation.report import Scored, write_reports
from ..evaluation.scoring import score_labels
from ..hub.cards import CARD_FILE, write_card
from ..inference.provenance import RUN_FILE, RUN_FORMAT_VERSION, SPLITS_FILE
from ..models.heads import all_heads, head_scores
from ..outputs import check_output, open_text, staged, write_csv, write_json
from . import processes
from .examples import Examples
from .fitting import Fitting
from .preparation import add_text_branch, prepare
from .recipe import Recipe, Text
from .text_fitting import MultimodalFitting
from .trust import add_trust

WORK_FOLDER = ".artfusion-training"


def train(
    source: Source,
    output: str | os.PathLike[str],
    recipe: Recipe | str | os.PathLike[str] | None = None,
    preset: str | None = None,
    epochs: int | None = None,
    seed: int | None = None,
    roll_up: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    text_encoder: str | None = None,
    **options: Any,
) -> dict[str, Any] | None:
    """Writes a model folder to `output` and returns its held-out metrics. `options` are those of `load_corpus`.

    With `text=` columns the model reads text too. An interrupted run resumes when it is called again. Of several
    processes, all but the first return `None`.
    """
    run = TrainingRun(source, Path(output), overwrite)
    recipe = Recipe.load(recipe, preset=preset, epochs=epochs, seed=seed)
    corpus_options = CorpusOptions(seed=recipe.seed, **options)
    if text_encoder:
        recipe = Recipe.load(recipe, text=(recipe.text or Text()).model_copy(update={"encoder": text_encoder}))
    if recipe.text and not corpus_options.texts:
        raise UserError("These settings are for a model that reads text. Name its columns with --text.")
    corpus = read_corpus(source, corpus_options)
    model, examples, recipe = prepare(corpus, recipe, roll_up)
    if corpus.text_columns:
        return run.complete(add_text_branch(model, corpus, recipe), examples, recipe, MultimodalFitting)
    return run.complete(model, examples, recipe, Fitting)


class TrainingRun:
    """Claims the output folder before any work is done, and fills it at the end."""

    def __init__(self, source: Source, output: Path, overwrite: bool) -> None:
        self.source, self.output, self.started = source, output, time.monotonic()
        processes.join()
        if processes.rank():
            logger.setLevel(logging.ERROR)
        check_output(output, overwrite or (output / WORK_FOLDER).is_dir(), as_folder=True)

    def complete(
        self, model: PreTrainedModel, examples: Examples, recipe: Recipe, fitter: Callable[..., Fitting]
    ) -> dict[str, Any] | None:
        """`fitter` takes the arguments of `Fitting`."""
        corpus, config, output = examples.corpus, model.config, self.output
        announce(corpus.skipped)
        sizes = {split: size for split in corpus.split_names() if (size := examples.part(split).size)}
        counts = ", ".join(f"{size} {split}" for split, size in sizes.items())
        logger.info(
            "Learning %s. Images: %s. Split method: %s.", " and ".join(corpus.labels), counts, corpus.split_method
        )

        work = output / WORK_FOLDER / _run_key(recipe, config, examples)
        work.mkdir(parents=True, exist_ok=True)
        fitting = fitter(model, examples, work, output / "logs" if recipe.report_to else work)
        fitting.run(recipe)
        add_trust(fitting)
        split = "test" if examples.part("test", examples.heads[0]).size else "validation"
        labels = _score(fitting, examples.part(split))
        processes.wait()
        if processes.rank():
            return None

        context = {"model": output.resolve().name, "data": source_name(self.source), "label": corpus.label}
        context |= {"split": split, "split_method": corpus.split_method}
        run = {
            "format_version": RUN_FORMAT_VERSION,
            **context,
            "splits": sizes,
            "pretrained": recipe.pretrained,
            "seconds": time.monotonic() - self.started,
            **_hardware(),
            **fitting.record,
        }
        with staged(output, inside=work) as folder:
            metrics = write_reports(folder, labels, context, run, fitting.model)
            model.save_pretrained(folder)
            recipe.save(folder)
            write_json(folder / RUN_FILE, run)
            with open_text(folder / SPLITS_FILE) as stream:
                write_csv(stream, [("file", "digest", "split"), *_splits(examples, fitting.also_seen)])
            write_card(folder / CARD_FILE, config, run, metrics)
        with TemporaryDirectory(prefix=".", dir=output) as discarded:  # Half-deleted checkpoints must not be resumed.
            (output / WORK_FOLDER).rename(Path(discarded, "work"))
        return metrics


def _run_key(recipe: Recipe, config: PreTrainedConfig, examples: Examples) -> str:
    """Checkpoints are resumed only by a run with the same settings, images, labels and splits."""
    corpus = examples.corpus
    rows = examples.rows[["digest", "split", *corpus.labels, *corpus.group_columns, *corpus.text_columns]]
    described = recipe.model_dump_json() + config.to_json_string() + rows.to_csv(index=False)
    return hashlib.sha256(described.encode()).hexdigest()[:16]


def _score(fitting: Fitting, held_out: Examples) -> list[Scored]:
    corpus, config = held_out.corpus, fitting.model.config
    rows = held_out.rows.assign(leaked=corpus.leaks() | corpus.rows["digest"].isin(fitting.also_seen))
    heads = {head.name: head for head in all_heads(config)}
    logits = torch.full(held_out.truth.shape, torch.nan)
    logits[rows["image"].notna().tolist()] = fitting.logits(rows.dropna(subset="image"))
    for name, groups in config.roll_ups.items():
        values = corpus.rows[config.label_name].map({artist: tuple(names) for artist, names in groups.items() if names})
        corpus.rows[name] = rows[name] = values if heads[name].is_multi_label else values.str[0]
    labels = score_labels(config, corpus, rows, heads, head_scores(config, logits), fitting.reader)
    return [scored for scored in labels if len(scored.rows)]


def _splits(examples: Examples, also_seen: set[str]) -> list[Any]:
    rows = examples.rows[["file", "digest", "split"]]
    listed = set(rows["digest"][rows["split"].isin({"train", "validation"})])
    return [*rows.to_numpy(), *(("", digest, "train") for digest in sorted(also_seen - listed))]


def _hardware() -> dict[str, Any]:
    device = processes.device()
    name = torch.cuda.get_device_name() if device.type == "cuda" else device.type
    return {"device": name, "processes": processes.count(), "threads": torch.get_num_threads()}
