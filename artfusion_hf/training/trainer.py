"""The `Trainer` behind every stage, whether it reads cached features or pixels."""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from torch import Tensor, nn
from transformers import (
    PrinterCallback,
    Trainer,
    TrainerCallback,
    TrainerState,
    TrainingArguments,
    set_seed,
)

from ..auto import ArtFusionNetForImageClassification
from ..errors import UserError
from ..inference.runtime import fast_dtype
from . import processes
from .batches import Batch, Collator, EpochSampler
from .checkpoints import Checkpoints, load_optimizer, load_weights
from .history import best_epoch, is_finished
from .objective import Objective
from .progress import EpochProgress
from .recipe import Recipe
from .unfreezing import Role, rest_frozen_statistics

_SCHEDULES = {"cosine": "cosine", "constant": "constant_with_warmup", "plateau": "reduce_lr_on_plateau"}


class ArtFusionTrainer(Trainer):
    """The private methods here replace Trainer's pickled checkpoints, which a crash could leave half written."""

    def __init__(
        self,
        model: ArtFusionNetForImageClassification,
        roles: dict[str, Role],
        objective: Objective,
        collator: Collator,
        train: Dataset,
        validation: Dataset | None,
        checkpoints: Checkpoints,
        logs: Path,
    ) -> None:
        self.network, self.roles, self.objective, self.checkpoints = model, roles, objective, checkpoints
        self.recipe = objective.recipe
        arguments = _arguments(self.recipe, logs, validation is not None, collator.decodes)
        step_size = arguments.train_batch_size * arguments.gradient_accumulation_steps * processes.count()
        self.sampler = EpochSampler(torch.tensor(train["chance"][:]), self.recipe, step_size)
        super().__init__(
            model,
            arguments,
            data_collator=collator,
            train_dataset=train,
            eval_dataset=validation,
            compute_metrics=lambda prediction: objective.validate(prediction.predictions, prediction.label_ids),
            callbacks=[EpochStart(model, roles, self.sampler), EpochProgress()],
        )
        self.remove_callback(PrinterCallback)

    def create_optimizer(self, model: nn.Module | None = None) -> torch.optim.Optimizer:
        groups: dict[tuple[float, bool], list[nn.Parameter]] = {}
        for name, parameter in self.network.named_parameters():
            if name in self.roles:
                groups.setdefault((self.roles[name].learning_rate, parameter.ndim > 1), []).append(parameter)
        settings = [
            {"params": parameters, "lr": rate, "weight_decay": self.args.weight_decay * decays}
            for (rate, decays), parameters in groups.items()
        ]
        is_adam = self.recipe.optimizer == "adamw"
        self.optimizer = torch.optim.AdamW(settings, fused=True) if is_adam else torch.optim.SGD(settings, momentum=0.9)
        return self.optimizer

    def compute_loss(
        self, model: nn.Module, inputs: Batch, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Tensor | tuple[Tensor, Any]:
        if self.network.training:
            rest_frozen_statistics(self.network)
            return self.objective.training_loss(model, inputs)
        loss, logits = self.objective.validation_loss(model, inputs)
        return (loss, {"logits": logits}) if return_outputs else loss

    def log(self, logs: dict[str, float], *args: Any, **kwargs: Any) -> None:
        if not math.isfinite(logs.get("loss", 0)):
            raise UserError("Training diverged: the loss is no longer a number. Lower the learning rate.")
        super().log(logs, *args, **kwargs)

    def _get_train_sampler(self, train_dataset: Dataset | None = None) -> EpochSampler:
        return self.sampler

    def _save_checkpoint(self, model: nn.Module, trial: Any) -> None:
        self.checkpoints.save(self, self.network, round(self.state.epoch), best_epoch(self.state, self.recipe))
        self.control.should_training_stop = is_finished(self.state, self.recipe)

    def _load_from_checkpoint(self, resume_from_checkpoint: str, model: nn.Module | None = None) -> None:
        load_weights(Path(resume_from_checkpoint), self.network)

    def _load_optimizer_and_scheduler(self, checkpoint: str) -> None:
        load_optimizer(Path(checkpoint), self)

    def _load_rng_state(self, checkpoint: str | None) -> None:
        """Every epoch seeds itself."""


class EpochStart(TrainerCallback):
    """Sets up an epoch from its number alone, so that a resumed run goes on as an unbroken one does."""

    def __init__(self, model: nn.Module, roles: dict[str, Role], sampler: EpochSampler) -> None:
        self.network, self.roles, self.sampler = model, roles, sampler

    def on_epoch_begin(self, args: TrainingArguments, state: TrainerState, control: Any, **kwargs: Any) -> None:
        self.sampler.epoch = epoch = round(state.epoch or 0) + 1
        set_seed(int(np.random.SeedSequence([args.seed, epoch, processes.rank()]).generate_state(1)[0]))
        for name, parameter in self.network.named_parameters():
            parameter.requires_grad_(name in self.roles and self.roles[name].first_epoch <= epoch)


def _arguments(recipe: Recipe, logs: Path, validates: bool, decodes: bool) -> TrainingArguments:
    assert recipe.batch_size is not None
    device = processes.device()
    precision = recipe.precision
    if precision == "auto":  # A head on cached features is too small to gain.
        precision = "bf16" if recipe.reads_pixels and fast_dtype(device) == torch.bfloat16 else "fp32"
    plateau = {"mode": "max" if recipe.select_by == "accuracy" else "min", "patience": recipe.plateau_patience}
    readers = min(8, (os.cpu_count() or 1) // processes.count()) if decodes and device.type == "cuda" else 0
    batch_size = math.ceil(recipe.batch_size / (processes.count() * recipe.gradient_accumulation))
    arguments = TrainingArguments(
        output_dir=str(logs),
        seed=recipe.seed,
        use_cpu=device.type == "cpu",
        bf16=precision == "bf16",
        fp16=precision == "fp16",
        torch_compile=recipe.compile,
        num_train_epochs=recipe.epochs,
        per_device_train_batch_size=batch_size,
        per_device_eval_batch_size=batch_size if recipe.reads_pixels else 128,
        gradient_accumulation_steps=recipe.gradient_accumulation,
        learning_rate=recipe.learning_rate,
        weight_decay=recipe.weight_decay,
        lr_scheduler_type=_SCHEDULES[recipe.schedule],
        lr_scheduler_kwargs=plateau | {"factor": 0.5} if recipe.schedule == "plateau" else None,
        warmup_steps=recipe.warmup,
        eval_strategy="epoch" if validates else "no",
        logging_strategy="epoch",
        logging_nan_inf_filter=False,
        save_strategy="epoch",
        metric_for_best_model={"loss": "mean_loss"}.get(recipe.select_by, recipe.select_by) if validates else None,
        remove_unused_columns=False,
        label_names=["labels"],
        ddp_find_unused_parameters=recipe.reads_pixels,
        dataloader_num_workers=readers,
        dataloader_pin_memory=device.type == "cuda",
        disable_tqdm=True,
        report_to=recipe.report_to,
    )
    arguments._n_gpu = min(1, arguments.n_gpu)  # Several GPUs take several processes, never DataParallel.
    return arguments
