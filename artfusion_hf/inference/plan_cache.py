"""Keeps the plans of the last few models on disk, so that only a model's first use pays for making one."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from ..data.cache import cache_folder, write_whole
from .planning import Plan

_KEPT = 8


def cached_plan(key: str, make: Callable[[], Plan]) -> Plan:
    """A plan that is missing or damaged is made again, and a cache that cannot be written is done without."""
    with suppress(OSError, SafetensorError):
        return _read(_path(key))
    plan = make()
    with suppress(OSError):
        _write(_path(key), plan)
    return plan


def _path(key: str) -> Path:
    return cache_folder("plans") / f"{key}.safetensors"


def _read(path: Path) -> Plan:
    with safe_open(path, "pt") as file:
        plan = json.loads(file.metadata()["plan"])
        for name in file.keys():  # noqa: SIM118 (it is not a dict)
            layer, _, argument = name.rpartition(".")
            plan[layer][argument] = file.get_tensor(name)
    return plan


def _write(path: Path, plan: Plan) -> None:
    tensors = {
        f"{layer}.{name}": value.contiguous()
        for layer, arguments in plan.items()
        for name, value in arguments.items()
        if isinstance(value, Tensor)
    }
    write_whole(path, save(tensors, {"plan": json.dumps(plan, default=lambda tensor: None)}))
    for old in sorted(path.parent.glob("*.safetensors"), key=lambda file: file.stat().st_mtime)[:-_KEPT]:
        old.unlink()
