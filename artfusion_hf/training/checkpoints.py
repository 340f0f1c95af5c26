"""A folder for an epoch, in safetensors and JSON. It appears whole or not at all, so a crash leaves the last one."""

import json
import os
import shutil
from collections.abc import Collection
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.distributed.tensor import DTensor, distribute_tensor
from transformers import Trainer, TrainerState
from transformers.trainer import TRAINER_STATE_NAME

from . import processes

_WEIGHTS, _MOMENTS, _SETTINGS = "weights.safetensors", "optimizer.safetensors", "optimizer.json"


class Checkpoints:
    """Holds `learnt`, the parameters that training changes, and every buffer."""

    def __init__(self, folder: Path, learnt: Collection[str]) -> None:
        self.folder = folder
        self.learnt = learnt

    def path(self, epoch: int) -> Path:
        return self.folder / f"epoch-{epoch}"

    def latest(self) -> Path | None:
        epochs = [int(path.name.removeprefix("epoch-")) for path in self.folder.glob("epoch-*")]
        return self.path(max(epochs)) if epochs else None

    def state(self) -> TrainerState | None:
        latest = self.latest()
        return TrainerState.load_from_json(latest / TRAINER_STATE_NAME) if latest else None

    def save(self, trainer: Trainer, model: nn.Module, epoch: int, best_epoch: int) -> None:
        buffers = dict(model.named_buffers())
        weights = {
            name: _whole(value) for name, value in model.state_dict().items() if name in self.learnt or name in buffers
        }
        optimizer = trainer.optimizer.state_dict()
        moments = {
            f"{number}.{name}": _whole(value)
            for number, state in optimizer["state"].items()
            for name, value in state.items()
        }
        scaler = trainer.accelerator.scaler
        settings = {
            "groups": optimizer["param_groups"],
            "schedule": trainer.lr_scheduler.state_dict(),
            "scaler": scaler and scaler.state_dict(),
        }
        if processes.rank() == 0:
            self._write(epoch, weights, moments, settings, trainer.state)
            for old in set(self.folder.glob("epoch-*")) - {self.path(epoch), self.path(best_epoch)}:
                shutil.rmtree(old)
        processes.wait()

    def _write(
        self, epoch: int, weights: dict[str, Tensor], moments: dict[str, Tensor], settings: Any, state: TrainerState
    ) -> None:
        partial = self.folder / "partial"
        partial.mkdir(parents=True, exist_ok=True)
        try:
            save_file(weights, partial / _WEIGHTS)
            save_file(moments, partial / _MOMENTS)
            (partial / _SETTINGS).write_text(json.dumps(settings))
            state.save_to_json(partial / TRAINER_STATE_NAME)
            for file in partial.iterdir():
                with file.open("rb+") as stream:
                    os.fsync(stream.fileno())
        except (OSError, SafetensorError) as error:
            shutil.rmtree(partial)
            raise OSError(f"Cannot write a checkpoint ({error}). Make room, and the same command resumes.") from error
        partial.rename(self.path(epoch))


def load_weights(checkpoint: Path, model: nn.Module) -> None:
    current = model.state_dict()
    saved = load_file(checkpoint / _WEIGHTS)
    model.load_state_dict(current | {name: _laid_out_like(value, current[name]) for name, value in saved.items()})


def load_optimizer(checkpoint: Path, trainer: Trainer) -> None:
    settings = json.loads((checkpoint / _SETTINGS).read_text())
    parameters = [parameter for group in trainer.optimizer.param_groups for parameter in group["params"]]
    state: dict[int, dict[str, Tensor]] = {}
    for key, value in load_file(checkpoint / _MOMENTS).items():
        number, name = key.split(".")
        laid_out = _laid_out_like(value, parameters[int(number)]) if value.ndim else value.clone()
        state.setdefault(int(number), {})[name] = laid_out
    trainer.optimizer.load_state_dict({"state": state, "param_groups": settings["groups"]})
    trainer.lr_scheduler.load_state_dict(settings["schedule"])
    if settings["scaler"]:
        trainer.accelerator.scaler.load_state_dict(settings["scaler"])


def _whole(tensor: Tensor) -> Tensor:
    """FSDP keeps a slice of each tensor in each process."""
    return (tensor.full_tensor() if isinstance(tensor, DTensor) else tensor).detach().cpu().contiguous()


def _laid_out_like(tensor: Tensor, like: Tensor) -> Tensor:
    if isinstance(like, DTensor):
        return distribute_tensor(tensor, like.device_mesh, like.placements)
    return torch.empty_like(like).copy_(tensor)
