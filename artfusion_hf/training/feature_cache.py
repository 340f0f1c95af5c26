"""Keeps the frozen backbones' output on disk, a file an image, so that each image goes through them once."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import PIL
import torch
from safetensors.torch import load, save

from ..data.cache import cache_folder, require_space, write_whole
from ..data.fingerprints import file_digest
from ..errors import UserError
from ..inference.runtime import Runtime
from ..models.backbones import Features
from ..models.image_sources import ImageReadError
from ..workers import progress

# Raise this whenever the reading of images or the backbones' reduction changes what is stored.
_VERSION = 1
_FEATURE_SETTINGS = ("num_scales", "grid_size", "encoder_depths", "encoder_mean", "encoder_std", "patch_size")


class FeatureCache:
    """The folder is named after the weights and preprocessing, and each file after its image's content."""

    def __init__(self, runtime: Runtime) -> None:
        self.folder = cache_folder("features", _fingerprint(runtime))

    def fill(self, runtime: Runtime, paths: Sequence[str], digests: Sequence[str]) -> int:
        """Computes what is missing, and returns how many images that was. An interrupted pass loses nothing."""
        missing = {digest: path for digest, path in zip(digests, paths, strict=True) if not self._has(digest)}
        results = progress(runtime.stream_features(missing.values()), "Caching features", len(missing))
        for index, (features, (digest, path)) in enumerate(zip(results, missing.items(), strict=True)):
            if isinstance(features, ImageReadError) or file_digest(path) != digest:
                raise UserError(f"{path} changed during training. Run the command again.")
            content = save({name: _to_half(values[0]) for name, values in features.items()})
            if index == 0:
                require_space(self.folder, len(content) * len(missing), "Caching features")
            write_whole(self._path(digest), content)
        return len(missing)

    def read(self, digests: Sequence[str]) -> Features:
        rows = [load(self._path(digest).read_bytes()) for digest in digests]  # Mapped files would pile up in memory.
        return {name: torch.stack([row[name] for row in rows]) for name in rows[0]}

    def _path(self, digest: str) -> Path:
        return self.folder / digest[:2] / f"{digest}.safetensors"

    def _has(self, digest: str) -> bool:
        path = self._path(digest)
        return path.is_file() and path.stat().st_size > 0  # A power cut can leave an empty file.


def _to_half(values: torch.Tensor) -> torch.Tensor:
    limit = torch.finfo(torch.float16).max
    return values.float().clamp(-limit, limit).half().cpu().contiguous()


def _fingerprint(runtime: Runtime) -> str:
    config, backbones = runtime.model.config, runtime.backbones
    settings = [getattr(config, name) for name in _FEATURE_SETTINGS]
    settings += [config.cnn_name, config.has_encoder and config.encoder_config.to_diff_dict()]
    settings += [_VERSION, PIL.__version__, runtime.processor.to_json_string(), runtime.dtype]
    digest = hashlib.sha256(repr(settings).encode())
    for name, tensor in backbones.state_dict().items():
        digest.update(name.encode())
        digest.update(tensor.cpu().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()[:20]
