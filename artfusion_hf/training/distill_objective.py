"""What a student is asked to copy: the teacher's probabilities, and the features behind them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..auto import ArtFusionNetForImageClassification
from ..inference.runtime import fast_dtype
from ..models.backbones import Features
from ..models.heads import Head
from .batches import Batch
from .distill_batches import pixel_values
from .distill_recipe import DistillRecipe
from .distill_views import vary
from .objective import Objective


class Teacher:
    """Its hints are its embedding and, if it has an encoder, that encoder's far richer summary of the picture."""

    def __init__(self, model: ArtFusionNetForImageClassification, compiled: bool) -> None:
        self.model = model
        backbones = model.backbones.to(fast_dtype(model.device))
        self.backbones = torch.compile(backbones, dynamic=False) if compiled else backbones

    @torch.no_grad()
    def answer(self, pixels: Tensor, features: Features | None = None) -> tuple[Tensor, list[Tensor]]:
        """Returns the logits and the hints, from cached `features` if there are any."""
        side = self.model.config.image_size
        if features is None:
            if pixels.shape[-1] != side:
                pixels = functional.interpolate(pixels, side, mode="bilinear", antialias=True)
            features = self.backbones(pixels)[0]
        features = {name: values.float() for name, values in features.items()}
        output = self.model(features=features)
        return output.all_logits, [output.embedding, *([features["pooled"]] if self.model.config.has_encoder else [])]

    def measure(self, batches: Iterable[Batch]) -> list[tuple[Tensor, Tensor]]:
        """Each hint's deviations and means, by which all of its channels come to count alike."""
        with torch.compiler.set_stance("force_eager"):
            hints = [self.answer(pixel_values(batch["squares"]), batch.get("teacher_features"))[1] for batch in batches]
        scales = [torch.std_mean(torch.cat(hint), dim=0, correction=0) for hint in zip(*hints, strict=True)]
        return [(deviations + 0.1 * deviations.mean() + 1e-6, means) for deviations, means in scales]


@contextmanager
def guessing_hints(student: ArtFusionNetForImageClassification, size: int) -> Iterator[None]:
    """For the time being, the student has one more layer, and its `embedding` is its guess at the hints."""

    def guess(model: Any, inputs: Any, output: Any) -> None:
        output.embedding = model.hints(output.embedding)

    student.hints = nn.Linear(student.artfusionnet.embedding_size, size).to(student.device)
    with student.register_forward_hook(guess):
        yield
    del student.hints


@dataclass
class DistillObjective(Objective):
    """The labels play no part in training. Validation is scored against them as in any other run."""

    recipe: DistillRecipe
    teacher: Teacher
    scales: list[tuple[Tensor, Tensor]]
    jpeg_quality: int | None

    def training_loss(self, model: nn.Module, batch: Batch) -> Tensor:
        pixels = vary(pixel_values(batch["squares"]), self.recipe, self.jpeg_quality)
        logits, hints = self.teacher.answer(pixels, batch.get("teacher_features"))
        output = model(pixel_values=pixels)
        first, *others = (divergence(head, output.all_logits, logits, self.recipe.temperature) for head in self.heads)
        guesses = output.embedding.float().split([hint.shape[1] for hint in hints], dim=1)
        errors = [
            functional.mse_loss(guess, (hint - means) / deviations)
            for guess, hint, (deviations, means) in zip(guesses, hints, self.scales, strict=True)
        ]
        feature_loss = self.recipe.feature_weight * torch.stack(errors).mean()
        return first + self.recipe.extra_label_weight * sum(others) + feature_loss

    def validation_loss(self, model: nn.Module, batch: Batch) -> tuple[Tensor, Tensor]:
        with torch.compiler.set_stance("force_eager"):  # Compiling again would take longer than all of validation.
            return super().validation_loss(model, batch | {"pixel_values": pixel_values(batch["squares"])})


def divergence(head: Head, student: Tensor, teacher: Tensor, temperature: float) -> Tensor:
    """Kullback-Leibler divergence of softened answers, scaled so that the temperature leaves its gradient alone."""
    softened = [logits[:, head.span].float() / temperature for logits in (student, teacher)]
    if head.is_multi_label:  # Each class is a choice between yes and no.
        softened = [torch.stack([logits, torch.zeros_like(logits)], dim=-1) for logits in softened]
    guessed, taught = (logits.log_softmax(dim=-1) for logits in softened)
    return temperature**2 * functional.kl_div(guessed, taught, reduction="batchmean", log_target=True)
