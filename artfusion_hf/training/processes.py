"""The few things that differ when `accelerate launch` starts several processes."""

import atexit
import os
from collections.abc import Sequence
from typing import TypeVar

import torch
from accelerate import PartialState
from torch import distributed

from ..inference.runtime import best_device

Item = TypeVar("Item")


def join() -> None:
    if int(os.environ.get("WORLD_SIZE", 1)) > 1 and not distributed.is_initialized():
        PartialState(cpu=not torch.cuda.is_available())
        atexit.register(distributed.destroy_process_group)  # Left open, it can abort the process as Python exits.


def device() -> torch.device:
    """Apple's GPU cannot be shared between processes."""
    return torch.device("cpu") if count() > 1 and not torch.cuda.is_available() else best_device()


def count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def wait() -> None:
    if count() > 1:
        distributed.barrier()


def my_share(items: Sequence[Item], of_machine: bool = False) -> Sequence[Item]:
    """Deals items out to all the processes, or to those on this machine."""
    if of_machine and count() > 1:
        return items[int(os.environ.get("LOCAL_RANK", 0)) :: int(os.environ.get("LOCAL_WORLD_SIZE", 1))]
    return items[rank() :: count()]


def gathered(rows: torch.Tensor) -> torch.Tensor:
    """Every process's rows. Ours keep their gradient, scaled up because DDP will average it with the others'."""
    if count() == 1:
        return rows
    parts = [torch.empty_like(rows) for _ in range(count())]
    distributed.all_gather(parts, rows.detach().contiguous())
    parts[rank()] = rows.detach() + count() * (rows - rows.detach())
    return torch.cat(parts)


def total(value: int) -> int:
    if count() == 1:
        return value
    summed = torch.tensor(value, device=device())
    distributed.all_reduce(summed)
    return int(summed)
