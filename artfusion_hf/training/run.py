"""From a source to a model folder with its card and report."""

import os
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from datasets import Dataset, DatasetDict
from scipy.special import softmax
from transformers import set_seed

from ..auto import ArtFusionNetForImageClassification, ArtFusionNetImageProcessor
from ..data.loading import read_corpus
from ..data.options import CorpusOptions
from ..data.sources import Source, source_name
from ..errors import announce, logger
from ..evaluation.report import Scored, write_report
from ..hub.cards import model_card
from ..inference.provenance import RUN_FILE, RUN_FORMAT_VERSION, SPLITS_FILE
from ..inference.runtime import Runtime, best_device
from ..outputs import check_output, open_text, staged, write_csv, write_json
from .calibration import calibrate
from .examples import choose_examples, to_datasets
from .feature_cache import FeatureCache
from .label_names import embed_names, fit_label_prior, has_text_tower
from .progress import summarize_history
from .recipe import Recipe
from .trainer import ArtFusionTrainer

_PRIOR_SAMPLE = 2048


def train(
    source: Source,
    output: str | os.PathLike[str],
    recipe: Recipe | str | os.PathLike[str] | None = None,
    preset: str | None = None,
    epochs: int | None = None,
    seed: int | None = None,
    overwrite: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Writes a model folder to `output` and returns its held-out metrics. `options` are those of `load_corpus`."""
    started = time.monotonic()
    check_output(Path(output), overwrite, as_folder=True)
    recipe = Recipe.load(recipe, preset=preset, epochs=epochs, seed=seed)
    corpus = read_corpus(source, CorpusOptions(seed=recipe.seed, **options))
    rows, names = choose_examples(corpus)
    announce(corpus.skipped)
    datasets = to_datasets(rows, corpus, recipe)
    sizes = {split: len(datasets[split]) for split in corpus.split_names() if split in datasets}
    recipe = recipe.sized_for(sizes["train"])
    logger.info("Learning %d classes of %s. Split %s: %s", len(names), corpus.label, corpus.split_method, sizes)

    with staged(Path(output)) as folder:
        model = _create_model(recipe, names)
        cache, caching = _cache_features(model, rows)
        trainer = ArtFusionTrainer(model, datasets["train"], datasets["validation"], cache, recipe, folder / "steps")
        fitting = _fit(trainer, datasets, names, recipe)

        split = "test" if "test" in datasets else "validation"
        context = {"model": Path(output).resolve().name, "data": source_name(source), "label": corpus.label}
        context |= {"split": split, "split_method": corpus.split_method}
        run = {"format_version": RUN_FORMAT_VERSION, **context, "splits": sizes, **caching, **fitting}
        run["seconds"] = round(time.monotonic() - started, 1)
        held_out = rows.assign(leaked=corpus.leaks())[rows["split"] == split]
        probabilities = softmax(trainer.predict(datasets[split]).predictions, axis=1)
        metrics = write_report(folder, Scored(corpus, held_out, probabilities, names, context), run)

        model.save_pretrained(folder)
        recipe.save(folder)
        write_json(folder / RUN_FILE, run)
        with open_text(folder / SPLITS_FILE) as stream:
            write_csv(stream, [("file", "digest", "split"), *rows[["file", "digest", "split"]].to_numpy()])
        model_card(model.config, run, metrics).save(folder / "README.md")
    return metrics


def _create_model(recipe: Recipe, names: list[str]) -> ArtFusionNetForImageClassification:
    config = recipe.config(id2label=dict(enumerate(names)), label2id={name: i for i, name in enumerate(names)})
    config.use_label_prior = recipe.label_prior and recipe.pretrained and has_text_tower(config)
    set_seed(recipe.seed)
    build = (
        ArtFusionNetForImageClassification.from_backbones if recipe.pretrained else ArtFusionNetForImageClassification
    )
    model = build(config)
    model.artfusionnet.backbones.requires_grad_(False)
    return model.to(best_device())


def _cache_features(
    model: ArtFusionNetForImageClassification, rows: pd.DataFrame
) -> tuple[FeatureCache, dict[str, Any]]:
    started = time.monotonic()
    runtime = Runtime(model, ArtFusionNetImageProcessor.from_config(model.config))
    cache = FeatureCache(runtime)
    count = cache.fill(runtime, list(rows["image"]), list(rows["digest"]))
    return cache, {
        "device": torch.cuda.get_device_name() if model.device.type == "cuda" else model.device.type,
        "threads": torch.get_num_threads(),
        "images_cached": count,
        "caching_seconds": round(time.monotonic() - started, 1),
    }


def _fit(trainer: ArtFusionTrainer, datasets: DatasetDict, names: list[str], recipe: Recipe) -> dict[str, Any]:
    """Everything that is learnt or chosen. It sees the training and validation rows only."""
    model, trust = trainer.model, None
    if model.label_prior is not None:
        trust = fit_label_prior(
            model.label_prior, embed_names(model.config, names), *_pooled(trainer.cache, datasets["validation"])
        )
    counts = np.bincount(datasets["train"]["labels"][:])
    model.classifier.bias.data.copy_(torch.tensor(recipe.logit_adjustment * np.log(counts / counts.mean())))
    trainer.train()
    validation = trainer.predict(datasets["validation"])
    calibration = calibrate(model, validation.predictions, validation.label_ids, counts)
    return {"label_name_trust": trust, **calibration, **summarize_history(trainer.state)}


def _pooled(cache: FeatureCache, dataset: Dataset) -> tuple[torch.Tensor, torch.Tensor]:
    sample = dataset.shuffle(seed=0)[:_PRIOR_SAMPLE]
    return torch.cat([cache.read([digest])["pooled"] for digest in sample["digest"]]), torch.tensor(sample["labels"])
