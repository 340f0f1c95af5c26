"""Turns rows into batches, of cached features or of pixels, and decides their order."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from timm.data.mixup import rand_bbox
from torch import Tensor
from torch.utils.data import Sampler

from ..auto import ArtFusionNetImageProcessor
from ..models.image_reading import read_image
from .augmentation import Scanner, build_augmentation
from .feature_cache import FeatureCache
from .recipe import Recipe

Batch = dict[str, Any]


class EpochSampler(Sampler[int]):
    """An order that depends on the seed and the epoch alone, in whole batches, so any number of processes agree."""

    def __init__(self, chances: Tensor, recipe: Recipe, step_size: int) -> None:
        self.chances = chances
        self.recipe = recipe
        self.length = math.ceil(len(chances) / step_size) * step_size
        self.epoch = 0

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[int]:
        generator = torch.Generator().manual_seed(self.recipe.seed * 100_003 + self.epoch)
        if self.recipe.balanced_sampling:
            return iter(torch.multinomial(self.chances, self.length, True, generator=generator).tolist())
        order = torch.randperm(len(self.chances), generator=generator)
        return iter(order[torch.arange(self.length) % len(order)].tolist())


@dataclass
class Collator:
    """`labels` spreads each row's classes over those of all heads. A head with none of them is missing its label."""

    recipe: Recipe
    classes: int
    processor: ArtFusionNetImageProcessor
    cache: FeatureCache | None
    in_pairs: bool = False

    @property
    def decodes(self) -> bool:
        """Whether it has enough to do to be worth worker processes."""
        return self.recipe.reads_pixels

    def __call__(self, rows: list[dict[str, Any]]) -> Batch:
        is_training = rows[0]["is_training"]
        batch = {"labels": label_table(rows, self.classes), "weights": torch.tensor([row["weight"] for row in rows])}
        if self.cache is not None:
            views = torch.randint(self.recipe.cached_views if is_training else 1, (len(rows),)).tolist()
            return batch | {"features": self.cache.read([row["digest"] for row in rows], views)}
        if not is_training:
            return batch | {"pixel_values": self._pixels([row["image"] for row in rows])}

        augment = build_augmentation(self.recipe.augment)
        originals = [read_image(row["image"], min_side=2 * self.processor.image_size) for row in rows]
        pictures = list(map(augment, originals))
        if self.in_pairs:
            pictures += map(augment, originals)
        elif self.recipe.attention_penalty:
            pictures += list(map(Scanner(), pictures))
        return batch | {"pixel_values": self._pixels(pictures)}

    def _pixels(self, pictures: list[Any]) -> Tensor:
        return self.processor(pictures, return_tensors="pt")["pixel_values"]


def label_table(rows: list[dict[str, Any]], classes: int) -> Tensor:
    labels = torch.zeros(len(rows), classes)
    for index, row in enumerate(rows):
        labels[index, row["classes"]] = 1
    return labels


def mix(inputs: Batch, count: int, recipe: Recipe) -> tuple[Batch, float]:
    """Mixup or CutMix of each of `count` rows with the one before it. Returns the inputs and each row's own share."""

    def partners(values: Tensor) -> Tensor:
        return values.unflatten(0, (-1, count)).roll(1, dims=1).flatten(0, 1)  # Second views mix as the first do.

    cuts = recipe.cutmix and not (recipe.mixup and torch.rand(()) < 0.5)
    alpha = recipe.cutmix if cuts else recipe.mixup
    share = torch.distributions.Beta(alpha, alpha).sample().item()
    if "features" in inputs:
        blended = {name: torch.lerp(partners(values), values, share) for name, values in inputs["features"].items()}
        return {"features": blended}, share
    pixels = inputs["pixel_values"]
    if not cuts:
        return {"pixel_values": torch.lerp(partners(pixels), pixels, share)}, share
    top, bottom, left, right = rand_bbox(pixels.shape, share)
    pasted = pixels.clone()
    pasted[..., top:bottom, left:right] = partners(pixels)[..., top:bottom, left:right]
    return {"pixel_values": pasted}, float(1 - (bottom - top) * (right - left) / pixels[0, 0].numel())
