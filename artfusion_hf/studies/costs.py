"""What a model costs to run."""

import time
from statistics import median
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from ..auto import ArtFusionNetForImageClassification

_REPEATS = 3


def measure_costs(model: ArtFusionNetForImageClassification) -> dict[str, Any]:
    """For one image, in plain float32 PyTorch, which treats all architectures alike. A multiply-add is two FLOPs."""
    side, is_gpu = model.config.image_size, model.device.type == "cuda"
    pixels = torch.zeros(1, 3, side, side, device=model.device)
    # The counter cannot see into the fused attention that PyTorch takes when no gradient is wanted.
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        model.eval()(pixels)

    @torch.no_grad()
    def timed() -> tuple[float, float]:
        wall, processor = time.perf_counter(), time.process_time()
        model(pixels).logits.cpu()
        return time.perf_counter() - wall, time.process_time() - processor

    walls, processors = zip(*(timed() for _ in range(_REPEATS)), strict=True)
    return {
        "parameters": sum(parameter.numel() for parameter in model.parameters()),
        "gflops": counter.get_total_flops() / 1e9,
        "latency_ms": 1000 * median(walls),
        "cpu_ms": 1000 * median(processors),
        "device": torch.cuda.get_device_name()
        if is_gpu
        else f"{model.device.type}, threads: {torch.get_num_threads()}",
    }
