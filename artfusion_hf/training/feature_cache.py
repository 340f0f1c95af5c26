"""Keeps the frozen backbones' output on disk, a file an image, so that each image goes through them once."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import PIL
import torch
from safetensors.torch import load, save

from ..data.cache import cache_folder, require_space, write_whole
from ..data.fingerprints import file_digest
from ..errors import UserError
from ..inference.runtime import Runtime
from ..models.backbones import Features
from ..models.image_sources import ImageReadError
from ..workers import chunks, progress
from . import processes

# Raise this whenever the reading of images or the backbones' reduction changes what is stored.
_VERSION = 1


class FeatureCache:
    """The folder is named after the weights and preprocessing, and each file after its image's content."""

    def __init__(self, runtime: Runtime, parent: Path | None = None) -> None:
        """`parent` is for the features of tuned backbones, which no other run can use."""
        key = _fingerprint(runtime)
        self.folder = parent / key if parent else cache_folder("features", key)
        self.folder.mkdir(parents=True, exist_ok=True)

    def fill(self, runtime: Runtime, rows: pd.DataFrame, view: int = 0) -> int:
        """Computes what is missing, and returns how many images that was. An interrupted pass loses nothing."""
        images = sorted(dict(zip(rows["digest"], rows["image"], strict=True)).items())
        # Untuned, rounding can depend on the batch, so a resumed or shared pass keeps the batches of an unbroken one.
        batches = list(chunks(images, 1 if runtime.is_tuned else runtime.batch_size))
        count = self._compute(runtime, processes.my_share(batches), view)
        processes.wait()
        count += self._compute(runtime, processes.my_share(batches, of_machine=True), view)  # If disks are not shared.
        return processes.total(count)

    def _compute(self, runtime: Runtime, batches: Sequence[list[tuple[str, str]]], view: int) -> int:
        images = [image for batch in batches if not all(self._has(key, view) for key, _ in batch) for image in batch]
        results = runtime.stream_features([path for _, path in images], view)
        count = 0
        for features, (digest, path) in zip(progress(results, "Caching features", len(images)), images, strict=True):
            if isinstance(features, ImageReadError) or file_digest(path) != digest:
                raise UserError(f"{path} changed during training. Run the command again.")
            if not self._has(digest, view):
                content = save({name: _to_half(values[0]) for name, values in features.items()})
                if count == 0:
                    require_space(self.folder, len(content) * len(images), "Caching features")
                write_whole(self._path(digest, view), content)
                count += 1
        return count

    def read(self, digests: Sequence[str], views: Sequence[int] | None = None) -> Features:
        paths = map(self._path, digests, views or [0] * len(digests))
        rows = [load(path.read_bytes()) for path in paths]  # Mapped files would pile up in memory.
        return {name: torch.stack([row[name] for row in rows]) for name in rows[0]}

    def _path(self, digest: str, view: int) -> Path:
        return self.folder / digest[:2] / f"{digest}-{view}.safetensors"

    def _has(self, digest: str, view: int) -> bool:
        path = self._path(digest, view)
        return path.is_file() and path.stat().st_size > 0  # A power cut can leave an empty file.


def _to_half(values: torch.Tensor) -> torch.Tensor:
    limit = torch.finfo(torch.float16).max
    return values.float().clamp(-limit, limit).half().cpu().contiguous()


def _fingerprint(runtime: Runtime) -> str:
    settings = [_VERSION, PIL.__version__, runtime.processor.to_json_string(), runtime.key]
    return hashlib.sha256(repr(settings).encode()).hexdigest()[:20]
