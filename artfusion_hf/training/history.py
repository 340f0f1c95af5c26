"""Reads a run's course from Trainer's log. Keeping no state of its own, it means the same after a resume."""

from typing import Any

from transformers import TrainerState

from .recipe import Recipe


def epochs_of(state: TrainerState) -> list[dict[str, Any]]:
    entries: dict[int, dict[str, Any]] = {}
    for entry in state.log_history:
        if "loss" in entry or "eval_loss" in entry:
            renamed = {name.replace("eval_", "validation_"): value for name, value in entry.items()}
            if "eval_mean_loss" in entry:  # Trainer's own figure is a mean over batches.
                renamed["validation_loss"] = entry["eval_mean_loss"]
            entries.setdefault(round(entry["epoch"]), {}).update(renamed)
    measures = ("validation_loss", "validation_accuracy", "validation_calibrated_loss")
    return [
        {"epoch": epoch, "train_loss": entry["loss"]} | {name: entry[name] for name in measures if name in entry}
        for epoch, entry in entries.items()
    ]


def best_epoch(state: TrainerState, recipe: Recipe) -> int:
    """The last one, in a stage that has no validation."""
    epochs, measure = epochs_of(state), f"validation_{recipe.select_by}"
    choose = max if recipe.select_by == "accuracy" else min
    return (choose(epochs, key=lambda entry: entry[measure]) if measure in epochs[-1] else epochs[-1])["epoch"]


def is_finished(state: TrainerState, recipe: Recipe) -> bool:
    """Early stopping waits for the last blocks to have had their chance."""
    epoch = round(state.epoch)
    waited = epoch - max(best_epoch(state, recipe), max(recipe.unfreeze, default=1) - 1)
    return epoch == recipe.epochs or (recipe.patience is not None and waited >= recipe.patience)
