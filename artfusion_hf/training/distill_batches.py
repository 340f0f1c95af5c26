"""Batches for a student, from pictures that are decoded once."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ..auto import ArtFusionNetImageProcessor
from ..errors import UserError
from ..models.image_sources import ImageReadError
from ..workers import progress, threaded_map
from . import processes
from .batches import Batch, Collator, label_table


class Squares:
    """One file of the pictures as the student sees them. Decoding scans at every step would starve a GPU."""

    def __init__(self, path: Path, processor: ArtFusionNetImageProcessor, rows: pd.DataFrame) -> None:
        images = dict(zip(rows["digest"], rows["image"], strict=True))
        self.processor, self.places = processor, {digest: place for place, digest in enumerate(images)}
        if processes.rank() == 0 and not path.exists():
            partial = path.with_suffix(".partial")
            with partial.open("wb") as stream:
                stream.writelines(progress(threaded_map(self._decode, images.values()), "Decoding", len(images)))
            partial.rename(path)
        processes.wait()
        self.pixels = np.memmap(path, np.uint8, "r", shape=(len(images), processor.image_size, processor.image_size, 3))

    def _decode(self, image: str) -> bytes:
        try:
            return self.processor.square(image).tobytes()
        except ImageReadError as error:
            raise UserError(f"{image} changed during training. Run the command again.") from error

    def read(self, digests: Sequence[str]) -> Tensor:
        return torch.from_numpy(self.pixels.take([self.places[digest] for digest in digests], axis=0))


def pixel_values(squares: Tensor) -> Tensor:
    return squares.movedim(-1, 1) / 127.5 - 1


@dataclass(kw_only=True)
class SquareCollator(Collator):
    """Pictures travel to the device as bytes. `cache` holds the features of a teacher that is asked only once."""

    squares: Squares

    @property
    def decodes(self) -> bool:
        return False

    def __call__(self, rows: list[dict[str, Any]]) -> Batch:
        digests = [row["digest"] for row in rows]
        batch: Batch = {"labels": label_table(rows, self.classes), "squares": self.squares.read(digests)}
        if self.cache is not None and rows[0]["is_training"]:
            batch["teacher_features"] = self.cache.read(digests)
        return batch
