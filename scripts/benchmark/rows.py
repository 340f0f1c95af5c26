"""The rows of the benchmark, and the process that runs one of them."""

import json
import resource
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from . import ours, peers
from .job import Figures, Job

# What oneDNN, PyTorch's own kernels and MKL each take as the newest instructions to use.
AVX2 = {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}
_ENTRY = (
    "Landscape with a mill. Oil on canvas, signed lower left. "
    + "The river winds past the village in evening light. " * 8
)


class Row(NamedTuple):
    run: Callable[[Job], Figures]
    environment: dict[str, str] = {}  # noqa: RUF012
    is_scored: bool = False  # The others give the answers of a row that is.
    is_warmed: bool = False  # A first label is asked for beforehand, so that the files are in the system's cache.


def _prepare(job: Job) -> Figures:
    from .preparation import prepare

    return prepare(job)


def _ceiling(job: Job) -> Figures:
    from .bounds import ceiling

    return ceiling(job, "base")


_BASE, _FAST = (partial(ours.pipeline, model=model) for model in ("base", "fast"))
_TRAINING = {"stock fine-tune": Row(peers.stock_fine_tune), "base training": Row(ours.training)}
ROWS = {
    "cpu": {
        "preparation": Row(_prepare),
        "stock pipeline": Row(peers.stock_pipeline, is_warmed=True),
        "base pipeline": Row(_BASE, is_scored=True, is_warmed=True),
        "fast pipeline": Row(_FAST, is_scored=True, is_warmed=True),
        "stock OpenVINO": Row(peers.stock_openvino, is_scored=True, is_warmed=True),
        "timm EfficientNet-B0": Row(peers.timm_efficientnet, is_scored=True, is_warmed=True),
        "stock pipeline, AVX2": Row(peers.stock_pipeline, AVX2),
        "base pipeline, AVX2": Row(_BASE, AVX2, is_scored=True, is_warmed=True),
        "fast pipeline, AVX2": Row(_FAST, AVX2, is_scored=True, is_warmed=True),
        "base ceiling": Row(_ceiling),
        "base ceiling, AVX2": Row(_ceiling, AVX2),
        "base command": Row(partial(ours.command, model="base")),
        "fast command": Row(partial(ours.command, model="fast")),
        "base Predictor": Row(partial(ours.predictor, model="base")),
        "text-image Predictor": Row(partial(ours.predictor, model="text-image", text=_ENTRY), is_warmed=True),
        "base Space": Row(ours.space, is_warmed=True),
        "base pipeline, bfloat16": Row(_BASE, {"ARTFUSION_PRECISION": "bfloat16"}, is_scored=True, is_warmed=True),
        "base ONNX int8": Row(partial(ours.onnx, model="base"), is_scored=True, is_warmed=True),
        **_TRAINING,
        **{f"{count:,} files": Row(partial(ours.many_files, count=count)) for count in (1000, 100_000)},
    },
    "cuda": {
        "preparation": Row(_prepare),
        "base pipeline": Row(_BASE, is_scored=True),
        "stock pipeline": Row(peers.stock_pipeline),
        "paper network": Row(partial(ours.network_alone, model="paper")),
        "stock pipeline, tuned": Row(peers.stock_pipeline_tuned),
        **_TRAINING,
        "fast pipeline": Row(_FAST, is_scored=True),
        "base network": Row(partial(ours.network_alone, model="base")),
        "base network, compiled": Row(partial(ours.network_alone, model="base"), {"ARTFUSION_COMPILE": "1"}),
    },
}

if __name__ == "__main__":
    name, settings, result = sys.argv[1], json.loads(sys.argv[2]), Path(sys.argv[3])
    job = Job(**settings | {key: Path(settings[key]) for key in ("data", "work")})
    figures = ROWS[job.device][name].run(job)
    if not job.accuracy and name != "preparation":
        usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        figures["peak_gb"] = max(usage.ru_maxrss for usage in usages) / 1e6
    result.write_text(json.dumps(figures, default=float))
