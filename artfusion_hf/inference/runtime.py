"""Runs a model over many images as fast as the machine allows."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import torch
from accelerate.utils import is_mps_available
from torch import Tensor

from ..auto import ArtFusionNetForImageClassification, ArtFusionNetImageProcessor
from ..errors import UserError
from ..models.backbones import Features
from ..models.image_sources import ImageReadError
from ..workers import Item, Result
from .cores import lanes, on_cores
from .grouping import GROUP, Grouping
from .reading import Batch, Reader, peek, read_batches
from .tuning import can_tune, cast_copy, fingerprint, tune, tuned_key
from .views import view

PRECISIONS = ("auto", "bfloat16", "float32")


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", torch.cuda.current_device())
    return torch.device("mps" if is_mps_available() else "cpu")


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where there is hardware for it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_it = device.type == "cpu" and any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))
        is_native = has_it and torch.ops.mkldnn._is_mkldnn_bf16_supported()  # oneDNN can be told not to use it.
    return torch.bfloat16 if is_native else torch.float32


def split_rows(batch: dict[str, Tensor]) -> list[dict[str, Tensor]]:
    """Into batches of one."""
    return [dict(zip(batch, row, strict=True)) for row in zip(*(part.split(1) for part in batch.values()), strict=True)]


class Runtime:
    """Runs the backbones in reduced precision, on a copy, so that the model itself keeps its weights whole."""

    def __init__(self, model: ArtFusionNetForImageClassification, processor: ArtFusionNetImageProcessor) -> None:
        precision = os.environ.get("ARTFUSION_PRECISION") or "auto"
        if precision not in PRECISIONS:
            raise UserError(f"ARTFUSION_PRECISION is {precision!r}. Choose from: {', '.join(PRECISIONS)}.")
        self.model, self.processor, self.device = model, processor, model.device
        self.dtype = torch.float32 if precision == "float32" else fast_dtype(self.device)
        self.batch_size = {"cpu": GROUP, "cuda": 128}.get(self.device.type, 64)
        backbones = model.artfusionnet.backbones
        self.is_tuned = can_tune(backbones)
        if self.is_tuned:
            self.key = tuned_key(backbones, self.dtype, int8=precision == "auto")
            self.backbones = tune(backbones, self.dtype, precision == "auto", self.key)
            parameters = sum(map(torch.numel, backbones.parameters()))
            self._grouping = Grouping(self.backbones, parameters, model.config.image_size)
        else:
            self.backbones = cast_copy(backbones, self.dtype)
        self._run_full_batch: Callable[[Tensor], Any] = self.backbones
        if self.device.type == "cuda":
            self.backbones.to(memory_format=torch.channels_last)
            if os.environ.get("ARTFUSION_COMPILE") == "1":
                self._run_full_batch = torch.compile(self.backbones, dynamic=False)

    @cached_property
    def key(self) -> str:
        """Names the function from pixels to features, for caches."""
        return fingerprint(self.backbones, self.dtype)

    def pixel_values(self, squares: Tensor) -> Tensor:
        """As the processor makes them, but on the device, so that only bytes travel there."""
        return squares.to(self.device, non_blocking=squares.is_pinned()).permute(0, 3, 1, 2).float() / 127.5 - 1

    @torch.no_grad()
    def features(self, pixel_values: Tensor) -> Features:
        if not self.is_tuned:
            run = self._run_full_batch if len(pixel_values) == self.batch_size else self.backbones
            return run(pixel_values.to(self.device))[0]
        run = torch.inference_mode()(self.backbones.forward)  # Joined outside that mode, features can be trained on.
        rows = [features for features, _ in on_cores(run, self._grouping.split(pixel_values.float()))]
        return {name: torch.cat([row[name] for row in rows]) for name in rows[0]}

    @torch.no_grad()
    def outputs(self, features: Features) -> dict[str, Tensor]:
        """`all_logits`, and `artwork_margin`, which is NaN if the model has no detector."""
        output = self.model(features={name: values.to(self.device) for name, values in features.items()})
        margin = output.get("artwork_margin", torch.full([len(output.all_logits)], torch.nan))
        return {"all_logits": output.all_logits.float().cpu(), "artwork_margin": margin.float().cpu()}

    def logits(self, features: Features) -> Tensor:
        """Those of every head."""
        return self.outputs(features)["all_logits"]

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """In order, and several at a time where that is faster."""
        return on_cores(function, items) if self.is_tuned else map(function, items)

    def stream(
        self, answer: Callable[[Batch], Iterable[Result]], sources: Iterable[Any], readers: Sequence[Reader], size: int
    ) -> Iterator[Result]:
        """Yields a result for each source, in order. `answer` gives those of a batch, on any thread."""
        if self.is_tuned:  # A short list is shared out evenly.
            first, sources = peek(sources, size * lanes())
            size = max(1, math.ceil(len(first) / lanes()))
        for results in self.map(answer, read_batches(readers, sources, size, self.device.type == "cuda")):
            yield from results

    def stream_features(self, sources: Iterable[Any], view_number: int = 0) -> Iterator[Features | ImageReadError]:
        """Yields a result for each source, in order, as a batch of one on the CPU."""

        def rows(squares: Tensor) -> list[Features]:
            features = self.features(view(self.pixel_values(squares), view_number))
            return split_rows({name: values.cpu() for name, values in features.items()})

        return self.stream(lambda batch: batch.each(rows), sources, [self.processor.square], self.batch_size)
