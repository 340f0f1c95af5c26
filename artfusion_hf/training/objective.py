"""Puts together the losses that a recipe asks for."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..models.heads import Head
from . import processes
from .batches import Batch, mix
from .calibration import fit_temperature
from .losses import attention_shift, contrastive_loss, head_loss
from .recipe import Recipe


@dataclass
class Objective:
    """With no `heads` it is self-supervised: two views of one picture belong together."""

    recipe: Recipe
    heads: list[Head]
    class_weights: Tensor

    def training_loss(self, model: nn.Module, batch: Batch) -> Tensor:
        recipe, labels, weights = self.recipe, batch["labels"], batch["weights"]
        inputs, share = _inputs(batch), 1.0
        if recipe.mixup or recipe.cutmix:
            inputs, share = mix(inputs, len(labels), recipe)
        output = model(**inputs, output_attentions=bool(recipe.attention_penalty))
        views = len(output.all_logits) // len(labels)
        if not self.heads:
            pictures = torch.arange(len(labels), device=labels.device).repeat(views)
            pictures = processes.gathered(pictures + processes.rank() * len(labels))
            return contrastive_loss(processes.gathered(output.embedding), pictures[:, None] == pictures)

        loss = share * self._supervised(output, labels.repeat(views, 1), weights.repeat(views))
        if share < 1:
            partners = labels.roll(1, 0).repeat(views, 1), weights.roll(1).repeat(views)
            loss = loss + (1 - share) * self._supervised(output, *partners)
        if recipe.attention_penalty:
            loss = loss + recipe.attention_penalty * attention_shift(output.attentions[-1])
        return loss

    def _supervised(self, output: Any, labels: Tensor, weights: Tensor) -> Tensor:
        recipe, class_weights = self.recipe, self.class_weights.to(labels.device)
        first, *others = (
            head_loss(head, output.all_logits, labels, class_weights, recipe.label_smoothing) for head in self.heads
        )
        loss = ((first + recipe.extra_label_weight * sum(others)) * weights).mean()
        if recipe.contrastive:
            embeddings, classes = map(
                processes.gathered, (output.embedding, labels[:, self.heads[0].span].contiguous())
            )
            known = classes.any(dim=1)  # A row without the label is neither a match nor a mismatch.
            same = (classes[known, None] == classes[known]).all(dim=-1)
            loss = loss + recipe.contrastive * contrastive_loss(embeddings[known], same)
        return loss

    def validation_loss(self, model: nn.Module, batch: Batch) -> tuple[Tensor, Tensor]:
        logits, labels = model(**_inputs(batch)).logits, batch["labels"]
        return head_loss(self.heads[0], logits, labels, labels.new_ones(labels.shape[1]), 0).mean(), logits

    def validate(self, logits: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        """Scores the first head from the gathered rows, so that those repeated to fill a batch do not count."""
        head = self.heads[0]
        loss = head_loss(head, torch.tensor(logits), torch.tensor(labels), torch.ones(labels.shape[1]), 0).mean().item()
        # Calibration will undo overconfidence, so by default an epoch is judged by the loss that would be left.
        calibrated = loss if head.is_multi_label else fit_temperature(logits, labels[:, head.span].argmax(axis=1))[1]
        accuracy = float(labels[np.arange(len(labels)), logits.argmax(axis=1)].mean())
        return {"accuracy": accuracy, "calibrated_loss": calibrated, "mean_loss": loss}


def _inputs(batch: Batch) -> Batch:
    return {name: batch[name] for name in ("features", "pixel_values") if name in batch}
