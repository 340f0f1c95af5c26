"""Makes a small student that answers as a larger teacher does."""

import hashlib
import os
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from accelerate.utils import send_to_device
from datasets import concatenate_datasets

from ..auto import ArtFusionNetForImageClassification, ArtFusionNetImageProcessor
from ..data.loading import read_corpus
from ..data.options import CorpusOptions
from ..data.sources import Source, source_name
from ..errors import UserError, logger
from ..inference.digests import weights_digest
from ..inference.loading import ModelName, image_branch, load_model, model_folder
from ..inference.provenance import read_run, seen_digests
from ..inference.runtime import Runtime
from ..models.heads import trained_heads
from . import processes
from .batches import Collator
from .distill_batches import SquareCollator, Squares
from .distill_labels import adopt_heads, taught_labels
from .distill_objective import DistillObjective, Teacher, guessing_hints
from .distill_recipe import DistillRecipe
from .examples import Examples, image_dataset
from .feature_cache import FeatureCache
from .fitting import Fitting
from .objective import Objective
from .preparation import create_model
from .run import TrainingRun
from .unlabelled import unlabelled_rows

_MEASURED_BATCHES, _MEASURED_SIZE = 16, 32


def distill(
    source: Source,
    output: str | os.PathLike[str],
    teacher: ModelName = "base",
    unlabelled: Source | Sequence[str] = (),
    recipe: DistillRecipe | str | os.PathLike[str] | None = None,
    epochs: int | None = None,
    seed: int | None = None,
    overwrite: bool = False,
    **options: Any,
) -> dict[str, Any] | None:
    """Writes a student's model folder to `output` and returns its held-out metrics, resuming as `train` does.

    The student learns from the training images of `source` and from `unlabelled`, a source or a list of them.
    """
    run = TrainingRun(source, Path(output), overwrite)
    recipe = DistillRecipe.load(recipe, epochs=epochs, seed=seed)
    teacher_model = image_branch(load_model(teacher)).to(processes.device())
    heads = trained_heads(teacher_model.config)
    corpus = read_corpus(source, CorpusOptions(seed=recipe.seed, **options), fallback_label=heads[0].name)
    sources = list(unlabelled) if isinstance(unlabelled, list | tuple) else [unlabelled]
    rows = unlabelled_rows(corpus, *sources)
    if rows.empty:
        raise UserError("There are no images to learn from. Give DATA a train split, or add --unlabelled.")
    adopt_heads(corpus, heads)
    examples = Examples.choose(corpus, heads)
    recipe = recipe.sized_for(len(rows))
    student = create_model(recipe, recipe.config(**taught_labels(teacher_model.config)))
    folder = model_folder(teacher)
    described = {
        "teacher": Path(teacher).resolve().name,
        "teacher_data": (read_run(folder) or {}).get("data", ""),
        "unlabelled": list(map(source_name, sources)),
    }
    fitting = partial(Distilling, teacher_model, seen_digests(folder), rows, described)
    return run.complete(student, examples, recipe, fitting)


class Distilling(Fitting):
    """`rows` are the images to learn from, and `taught` the digests of those that the teacher learnt from."""

    def __init__(
        self,
        teacher: ArtFusionNetForImageClassification,
        taught: set[str],
        rows: pd.DataFrame,
        described: dict[str, Any],
        *arguments: Any,
    ) -> None:
        super().__init__(*arguments)
        self.teacher, self.rows = teacher, rows
        self.also_seen = taught | set(rows["digest"])
        self.record["distillation"] = described | {"images": len(rows)}

    def run(self, recipe: Any) -> None:
        logger.info("Copying the teacher on %d images", len(self.rows))
        name, validation = self._stage_name(), self.examples.part("validation", self.examples.heads[0])
        squares = Squares(self.work / f"{name}.squares", self.processor, pd.concat([self.rows, validation.rows]))
        answers = None if recipe.online else self._ask_once()
        self.collator = SquareCollator(
            recipe, self.model.classifier.out_features, self.processor, answers, squares=squares
        )
        teacher, train = Teacher(self.teacher, recipe.compile), image_dataset(self.rows, is_training=True)
        sample = train.shuffle(recipe.seed).take(min(len(train), _MEASURED_BATCHES * _MEASURED_SIZE)).to_list()
        batches = (sample[start : start + _MEASURED_SIZE] for start in range(0, len(sample), _MEASURED_SIZE))
        scales = teacher.measure(send_to_device(self.collator(rows), self.model.device) for rows in batches)
        heads, quality = self.examples.heads, self.processor.jpeg_quality
        objective = DistillObjective(recipe, heads, torch.ones(0), teacher, scales, quality)
        torch.manual_seed(recipe.seed)
        with guessing_hints(self.model, sum(len(means) for _, means in scales)):
            state = self._stage(name, objective, concatenate_datasets([train] * recipe.passes), validation.to_dataset())
        del self.collator  # Windows cannot delete a file that is mapped.
        self._finish(state, recipe)

    def training_rows(self) -> pd.DataFrame:
        return self.rows

    def _ask_once(self) -> FeatureCache:
        started = time.monotonic()
        runtime = Runtime(self.teacher, ArtFusionNetImageProcessor.from_config(self.teacher.config))
        cache = FeatureCache(runtime)
        self.record["images_cached"] += cache.fill(runtime, self.rows)
        self.record["caching_seconds"] += time.monotonic() - started
        return cache

    def _collator(self, objective: Objective, cache: FeatureCache | None) -> Collator:
        return self.collator

    def _stage_name(self) -> str:
        """Checkpoints are resumed only with the same teacher and images."""
        images = hashlib.sha256("".join(self.rows["digest"]).encode())
        return f"distil-{weights_digest(images, self.teacher.state_dict())}"
