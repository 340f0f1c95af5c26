"""A `Trainer` that reads cached features, weighs its rows, and checkpoints only what it trains."""

from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional
from transformers import EarlyStoppingCallback, EvalPrediction, PrinterCallback, Trainer, TrainingArguments
from transformers.utils import SAFE_WEIGHTS_NAME

from ..inference.trained_state import trained_state
from .calibration import fit_temperature
from .feature_cache import FeatureCache
from .progress import EpochProgress
from .recipe import Recipe


class ArtFusionTrainer(Trainer):
    """Its datasets have the columns `digest`, `labels` and `weights`."""

    def __init__(
        self, model: nn.Module, train: Dataset, validation: Dataset, cache: FeatureCache, recipe: Recipe, folder: Path
    ) -> None:
        self.cache = cache
        self.progress = EpochProgress()
        super().__init__(
            model,
            _arguments(recipe, folder),
            data_collator=self.collate,
            train_dataset=train,
            eval_dataset=validation,
            compute_metrics=_validation_metrics,
            callbacks=[EarlyStoppingCallback(recipe.patience), self.progress],
        )
        self.remove_callback(PrinterCallback)

    def collate(self, rows: list[dict[str, Any]]) -> dict[str, Any]:
        return {
            "features": self.cache.read([row["digest"] for row in rows]),
            "labels": torch.tensor([row["labels"] for row in rows]),
            "weights": torch.tensor([row["weights"] for row in rows]),
        }

    def compute_loss(
        self, model: nn.Module, inputs: dict[str, Any], return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Tensor | tuple[Tensor, Any]:
        outputs = model(features=inputs["features"])
        loss = (functional.cross_entropy(outputs.logits, inputs["labels"], reduction="none") * inputs["weights"]).mean()
        return (loss, outputs) if return_outputs else loss

    def save_model(self, output_dir: str, _internal_call: bool = False) -> None:
        if self.args.should_save:
            Path(output_dir).mkdir(parents=True, exist_ok=True)
            save_file(trained_state(self.model), Path(output_dir, SAFE_WEIGHTS_NAME))

    def _issue_warnings_after_load(self, load_result: Any) -> None:
        """A checkpoint lacks the frozen backbones on purpose."""


def _arguments(recipe: Recipe, folder: Path) -> TrainingArguments:
    return TrainingArguments(
        output_dir=str(folder),
        seed=recipe.seed,
        num_train_epochs=recipe.epochs,
        per_device_train_batch_size=recipe.batch_size,
        per_device_eval_batch_size=128,
        learning_rate=recipe.learning_rate,
        weight_decay=recipe.weight_decay,
        lr_scheduler_type="cosine",
        warmup_steps=0.05,
        eval_strategy="epoch",
        logging_strategy="epoch",
        save_strategy="epoch",
        save_only_model=True,
        save_total_limit=1,
        load_best_model_at_end=True,
        metric_for_best_model="calibrated_loss",
        greater_is_better=False,
        remove_unused_columns=False,
        label_names=["labels"],
        dataloader_pin_memory=torch.cuda.is_available(),
        disable_tqdm=True,
        report_to="none",
    )


def _validation_metrics(prediction: EvalPrediction) -> dict[str, float]:
    """Calibration will undo overconfidence, so an epoch is judged by the loss that would be left."""
    logits, labels = prediction.predictions, prediction.label_ids
    return {
        "accuracy": float((logits.argmax(axis=1) == labels).mean()),
        "calibrated_loss": fit_temperature(logits, labels)[1],
    }
