"""The rate that a model would reach if nothing took time but decoding and the libraries' products."""

import time
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from artfusion_hf.inference.loading import load_runtime

from .job import SCANS, Figures, Job

_PRODUCTS = ("linear", "convolution", "matmul", "attention")


class _ProductTimer(TorchFunctionMode):
    seconds = 0.0

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        started = time.thread_time()
        result = function(*args, **kwargs or {})
        if any(name in getattr(function, "__name__", "") for name in _PRODUCTS):
            self.seconds += time.thread_time() - started
        return result


def ceiling(job: Job, model: str) -> Figures:
    """Timed on one core while the others rest, and then credited to all of them."""
    cores, (runtime, _) = torch.get_num_threads(), load_runtime(model)
    torch.set_num_threads(1)
    started = time.thread_time()
    pixels = runtime.processor(job.scans()[:SCANS], return_tensors="pt")["pixel_values"]
    decoding = time.thread_time() - started
    runtime.features(pixels[:1])
    started = time.thread_time()
    runtime.features(pixels)
    network = time.thread_time() - started
    with _ProductTimer() as products:
        runtime.features(pixels)
    parts = {"decoding": decoding, "products": products.seconds, "the rest": network - products.seconds}
    return {
        "scans_per_s": cores * SCANS / (decoding + products.seconds),
        "note": ", ".join(f"{name} {1000 * seconds / SCANS:.0f} ms" for name, seconds in parts.items()),
    }
