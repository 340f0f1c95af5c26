"""From a source to a model folder with its card and report."""

import hashlib
import logging
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from ..auto import ArtFusionNetConfig
from ..data.loading import read_corpus
from ..data.options import CorpusOptions
from ..data.sources import Source, source_name
from ..errors import announce, logger
from ..evaluation.report import Scored, write_reports
from ..hub.cards import model_card
from ..inference.provenance import RUN_FILE, RUN_FORMAT_VERSION, SPLITS_FILE
from ..models.heads import all_heads, head_scores
from ..outputs import check_output, open_text, staged, write_csv, write_json
from . import processes
from .examples import Examples
from .fitting import Fitting
from .preparation import prepare
from .recipe import Recipe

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
    **options: Any,
) -> dict[str, Any] | None:
    """Writes a model folder to `output` and returns its held-out metrics. `options` are those of `load_corpus`.

    An interrupted run resumes when it is called again. Of several processes, all but the first return `None`.
    """
    started, output = time.monotonic(), Path(output)
    processes.join()
    if processes.rank():
        logger.setLevel(logging.ERROR)
    check_output(output, overwrite or (output / WORK_FOLDER).is_dir(), as_folder=True)
    recipe = Recipe.load(recipe, preset=preset, epochs=epochs, seed=seed)
    corpus = read_corpus(source, CorpusOptions(seed=recipe.seed, **options))
    model, examples, recipe = prepare(corpus, recipe, roll_up)
    config = model.config
    announce(corpus.skipped)
    sizes = {split: size for split in corpus.split_names() if (size := examples.part(split).size)}
    counts = ", ".join(f"{size} {split}" for split, size in sizes.items())
    logger.info("Learning %s. Images: %s. Split method: %s.", " and ".join(corpus.labels), counts, corpus.split_method)

    work = output / WORK_FOLDER / _run_key(recipe, config, examples)
    work.mkdir(parents=True, exist_ok=True)
    fitting = Fitting(model, examples, work, output / "logs" if recipe.report_to else work)
    fitting.run(recipe)
    split = "test" if examples.part("test", examples.heads[0]).size else "validation"
    labels = _score(fitting, split)
    processes.wait()
    if processes.rank():
        return None

    context = {"model": output.resolve().name, "data": source_name(source), "label": corpus.label}
    context |= {"split": split, "split_method": corpus.split_method}
    run = {
        "format_version": RUN_FORMAT_VERSION,
        **context,
        "splits": sizes,
        "pretrained": recipe.pretrained,
        "seconds": time.monotonic() - started,
        **_hardware(),
        **fitting.record,
    }
    with staged(output, inside=work) as folder:
        metrics = write_reports(folder, labels, context, run)
        model.save_pretrained(folder)
        recipe.save(folder)
        write_json(folder / RUN_FILE, run)
        with open_text(folder / SPLITS_FILE) as stream:
            write_csv(stream, [("file", "digest", "split"), *examples.rows[["file", "digest", "split"]].to_numpy()])
        model_card(config, run, metrics).save(folder / "README.md")
    with TemporaryDirectory(prefix=".", dir=output) as discarded:  # Half-deleted checkpoints must not be resumed.
        (output / WORK_FOLDER).rename(Path(discarded, "work"))
    return metrics


def _run_key(recipe: Recipe, config: ArtFusionNetConfig, examples: Examples) -> str:
    """Checkpoints are resumed only by a run with the same settings, images, labels and splits."""
    rows = examples.rows[["digest", "split", *examples.corpus.labels, *examples.corpus.group_columns]]
    described = recipe.model_dump_json() + config.to_json_string() + rows.to_csv(index=False)
    return hashlib.sha256(described.encode()).hexdigest()[:16]


def _score(fitting: Fitting, split: str) -> list[Scored]:
    corpus, config = fitting.examples.corpus, fitting.model.config
    rows = fitting.examples.part(split).rows
    rows = rows.assign(leaked=corpus.leaks())
    scores = head_scores(config, fitting.logits(rows))
    for name, groups in config.roll_ups.items():
        styles = {artist: tuple(names) for artist, names in groups.items() if names}
        is_single = all(len(names) == 1 for names in styles.values())
        values = corpus.rows[config.label_name].map(styles)
        corpus.rows[name] = rows[name] = values.str[0] if is_single else values
    labels = [Scored.matching(corpus, head.name, head, rows, scores[head.name].numpy()) for head in all_heads(config)]
    return [scored for scored in labels if len(scored.rows)]


def _hardware() -> dict[str, Any]:
    device = processes.device()
    name = torch.cuda.get_device_name() if device.type == "cuda" else device.type
    return {"device": name, "processes": processes.count(), "threads": torch.get_num_threads()}
