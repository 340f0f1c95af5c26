"""Runs a model over many images as fast as the machine allows."""

import copy
from collections.abc import Iterable, Iterator
from itertools import islice

import torch
from accelerate.utils import is_mps_available
from torch import Tensor, nn

from ..auto import ArtFusionNetForImageClassification, ArtFusionNetImageProcessor
from ..models.backbones import Features
from ..models.image_sources import ImageReadError
from ..workers import threaded_map
from .views import view


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", torch.cuda.current_device())
    return torch.device("mps" if is_mps_available() else "cpu")


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where there is hardware for it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        capabilities = torch.cpu.get_capabilities()
        is_native = device.type == "cpu" and any(map(capabilities.get, ("avx512_bf16", "amx_bf16")))
    return torch.bfloat16 if is_native else torch.float32


class Runtime:
    """Runs the backbones in reduced precision, on a copy, so that the model itself keeps its weights whole."""

    def __init__(self, model: ArtFusionNetForImageClassification, processor: ArtFusionNetImageProcessor) -> None:
        self.model = model
        self.processor = processor
        self.dtype = fast_dtype(model.device)
        self.batch_size = 4 if model.device.type == "cpu" else 64
        backbones = model.artfusionnet.backbones
        # Even under `no_grad`, weights marked as frozen send attention pooling down a path that copies them per token.
        cast = {id(weight): nn.Parameter(weight.detach().to(self.dtype)) for weight in backbones.parameters()}
        self.backbones = copy.deepcopy(backbones, cast).to(self.dtype).eval()

    @torch.no_grad()
    def features(self, pixel_values: Tensor) -> Features:
        return self.backbones(pixel_values.to(self.model.device))[0]

    @torch.no_grad()
    def logits(self, features: Features) -> Tensor:
        """Those of every head."""
        on_device = {name: values.to(self.model.device) for name, values in features.items()}
        return self.model(features=on_device).all_logits.float().cpu()

    def stream_features(self, sources: Iterable[str], view_number: int = 0) -> Iterator[Features | ImageReadError]:
        """Yields a result for each source, in order, as a batch of one. Threads read ahead of the model."""
        pictures = threaded_map(self._read, sources, ahead=3 * self.batch_size)
        while batch := list(islice(pictures, self.batch_size)):
            readable = [pixels for pixels in batch if isinstance(pixels, Tensor)]
            features = self.features(view(torch.cat(readable), view_number)) if readable else {}
            rows = zip(*(values.split(1) for values in features.values()), strict=True)
            for item in batch:
                yield dict(zip(features, next(rows), strict=True)) if isinstance(item, Tensor) else item

    def _read(self, source: str) -> Tensor | ImageReadError:
        try:
            return self.processor(source, return_tensors="pt")["pixel_values"]
        except ImageReadError as error:
            return error
