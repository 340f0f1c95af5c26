"""Takes a model through a recipe's stages. Everything learnt or chosen here comes from training and validation rows."""

import copy
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from accelerate.utils import send_to_device
from datasets import Dataset
from torch import nn
from transformers import TrainerState, set_seed

from ..auto import ArtFusionNetForImageClassification, ArtFusionNetImageProcessor
from ..errors import logger
from ..inference.runtime import Runtime
from ..inference.text_reader import TextReader
from .allocator import keeping_freed_memory
from .batches import Collator
from .calibration import calibrate
from .checkpoints import Checkpoints, load_weights
from .depthwise import keep_depthwise_in_float32
from .examples import Examples, image_dataset
from .feature_cache import FeatureCache
from .history import best_epoch, epochs_of, is_finished
from .label_names import embed_names, fit_label_prior
from .objective import Objective
from .recipe import Recipe
from .starting_point import start_as_linear_model, start_from_frequencies
from .trainer import ArtFusionTrainer
from .unfreezing import assign_roles, merge_adapters
from .unlabelled import unlabelled_rows

_PRIOR_SAMPLE = 2048


class Fitting:
    """`work` holds the checkpoints, from which the same calls resume."""

    def __init__(
        self,
        model: ArtFusionNetForImageClassification,
        examples: Examples,
        work: Path,
        logs: Path,
        processor: ArtFusionNetImageProcessor | None = None,
    ) -> None:
        self.model, self.examples, self.work, self.logs = model.eval(), examples, work, logs
        self.processor = processor or ArtFusionNetImageProcessor.from_config(model.config)
        self.reader: TextReader | None = None
        self.also_seen: set[str] = set()  # The digests of images that reach the model other than as its examples.
        self._frozen: tuple[Runtime, FeatureCache] | None = None
        self.record: dict[str, Any] = {"tuned_backbones": False, "images_cached": 0, "caching_seconds": 0.0}

    def run(self, recipe: Recipe) -> None:
        train = self.examples.part("train")
        if recipe.self_supervised:
            rows = unlabelled_rows(self.examples.corpus, recipe.self_supervised.images)
            stage = recipe.self_supervised_stage().sized_for(len(rows))
            logger.info("Adapting to %d images without their labels", len(rows))
            self._stage("self-supervised", Objective(stage, [], torch.ones(0)), image_dataset(rows, True), None)
        first = recipe
        if recipe.warm_start:
            first = recipe.warm_start_stage().sized_for(train.size, self.model.config.num_labels)
        if first.few_shot:
            start_as_linear_model(self.model, recipe.seed)
        start_from_frequencies(self.model, train, recipe.logit_adjustment)
        self._start_from_names(recipe)
        if recipe.warm_start:
            self._supervised_stage("warm-start", first, train)
        self._finish(self._supervised_stage("main", recipe, train), recipe)

    def training_rows(self) -> pd.DataFrame:
        return self.examples.part("train").rows

    def _finish(self, state: TrainerState, recipe: Recipe) -> None:
        self.record |= {"best_epoch": best_epoch(state, recipe), "history": epochs_of(state), "calibration": {}}
        if recipe.calibrate:
            validation = self.examples.part("validation")
            logits, counts = self.logits(validation.rows).numpy(), self.examples.part("train").counts
            for head in self.examples.heads:
                self.record["calibration"][head.name] = calibrate(self.model, head, logits, validation.truth, counts)

    def logits(self, rows: pd.DataFrame) -> torch.Tensor:
        if rows.empty:
            return torch.empty(0, self.model.classifier.out_features)
        cache, digests = self.cached(rows), list(rows["digest"])
        batches = (cache.read(digests[start : start + 128]) for start in range(0, len(digests), 128))
        with torch.no_grad():
            outputs = (self.model(features=send_to_device(batch, self.model.device)) for batch in batches)
            return torch.cat([output.all_logits.cpu() for output in outputs])

    def held_out_logits(self) -> dict[str, tuple[Examples, torch.Tensor]]:
        """The validation rows and their logits, for each set of inputs that the model can be given."""
        validation = self.examples.part("validation")
        return {"image": (validation, self.logits(validation.rows))}

    def frozen(self) -> tuple[Runtime, FeatureCache]:
        """Kept until a stage tunes the backbones."""
        if self._frozen is None:
            runtime, is_tuned = Runtime(self.model, self.processor), self.record["tuned_backbones"]
            self._frozen = runtime, FeatureCache(runtime, self.work / "features" if is_tuned else None)
        return self._frozen

    def cached(self, rows: pd.DataFrame, views: int = 1) -> FeatureCache:
        started = time.monotonic()
        runtime, cache = self.frozen()
        self.record["images_cached"] += sum(cache.fill(runtime, rows, view) for view in range(views))
        self.record["caching_seconds"] += time.monotonic() - started
        return cache

    def _start_from_names(self, recipe: Recipe) -> None:
        self.record["label_name_trust"] = {}
        if self.model.label_prior is None:
            return
        validation = self.examples.part("validation")
        sample = np.random.default_rng(0).permutation(validation.size)[:_PRIOR_SAMPLE]
        cache = self.cached(validation.rows)
        pooled = torch.cat([cache.read([digest])["pooled"] for digest in validation.rows["digest"].iloc[sample]])
        heads = [head for head in self.examples.heads if not head.is_multi_label]
        for head, names in zip(heads, embed_names(self.model.config, heads), strict=True):
            truth = torch.tensor(validation.truth[sample][:, head.span])
            trust = fit_label_prior(self.model.label_prior, head, names, pooled, truth, recipe.label_prior)
            self.record["label_name_trust"][head.name] = trust

    def _supervised_stage(self, name: str, recipe: Recipe, train: Examples) -> TrainerState:
        validation, cache = self.examples.part("validation", self.examples.heads[0]), None
        if not recipe.reads_pixels:
            self.cached(self.examples.part("validation").rows)
            cache = self.cached(train.rows, recipe.cached_views)
        objective = Objective(recipe, self.examples.heads, train.class_weights(recipe))
        return self._stage(name, objective, train.to_dataset(recipe), validation.to_dataset(), cache)

    def _stage(
        self,
        name: str,
        objective: Objective,
        train: Dataset,
        validation: Dataset | None,
        cache: FeatureCache | None = None,
    ) -> TrainerState:
        """Trains a copy, which Trainer is free to wrap and shard, and then loads the best epoch into the model."""
        recipe, backbones = objective.recipe, self.model.backbones
        trainee = copy.deepcopy(self.model, {id(backbones): nn.Identity()} if cache else None)
        # FSDP wraps these classes, and refuses any that it cannot find.
        trainee._no_split_modules = trainee._no_split_modules & {type(part).__name__ for part in trainee.modules()}
        if recipe.attention_penalty and trainee.config.has_encoder:
            trainee.artfusionnet.backbones.encoder.set_attn_implementation("eager")
        if self.model.device.type == "cpu":
            keep_depthwise_in_float32(trainee)
        set_seed(recipe.seed)
        roles = assign_roles(trainee, recipe)
        checkpoints = Checkpoints(self.work / name, roles)
        state = checkpoints.state()
        if state is None or not is_finished(state, recipe):
            collator = self._collator(objective, cache)
            trainer = ArtFusionTrainer(trainee, roles, objective, collator, train, validation, checkpoints, self.logs)
            if state is not None:
                logger.info("Resuming after epoch %d", round(state.epoch))
            with keeping_freed_memory(recipe.reads_pixels and self.model.device.type == "cpu"):
                trainer.train(resume_from_checkpoint=state and str(checkpoints.latest()))
            state = trainer.state

        assign_roles(self.model, recipe)
        load_weights(checkpoints.path(best_epoch(state, recipe)), self.model)
        merge_adapters(self.model)
        self.model.requires_grad_(True)
        if recipe.unfreeze:
            self.record["tuned_backbones"], self._frozen = True, None
        return state

    def _collator(self, objective: Objective, cache: FeatureCache | None) -> Collator:
        classes = self.model.classifier.out_features
        return Collator(objective.recipe, classes, self.processor, cache, in_pairs=not objective.heads)
