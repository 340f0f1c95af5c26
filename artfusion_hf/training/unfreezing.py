"""Which of the backbones' blocks learn, from when, and how fast."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from ..auto import ArtFusionNetForImageClassification
from ..errors import UserError
from ..inference.trained_state import in_backbones
from .recipe import Recipe

_BLOCK = re.compile(r"(.*?(?:^|\.)\d+(?:\.\d+)*)\.|([^.]+)")


@dataclass(frozen=True)
class Role:
    first_epoch: int
    learning_rate: float


class LowRank(nn.Module):
    """Adds a product of two thin matrices, at first zero, to a frozen weight."""

    def __init__(self, weight: Tensor, rank: int) -> None:
        super().__init__()
        self.up = nn.Parameter(weight.new_zeros(len(weight), rank))
        self.down = nn.Parameter(torch.randn(rank, weight.shape[1], device=weight.device) / weight.shape[1] ** 0.5)

    def forward(self, weight: Tensor) -> Tensor:
        return weight + self.up @ self.down


def assign_roles(model: ArtFusionNetForImageClassification, recipe: Recipe) -> dict[str, Role]:
    """Adds any adapters, freezes what never learns, and returns the role of each parameter that does, by name."""
    assert recipe.learning_rate is not None
    roles = {name: Role(1, recipe.learning_rate) for name, _ in model.named_parameters() if not in_backbones(name)}
    for name, role in list(_unfrozen(model, recipe)):
        module = model.get_submodule(name.rpartition(".")[0])
        if not recipe.lora_rank:
            roles[name] = role
        elif isinstance(module, nn.Linear) and name.endswith(".weight"):
            parametrize.register_parametrization(module, "weight", LowRank(module.weight, recipe.lora_rank))
            stem = f"{name.removesuffix('.weight')}.parametrizations.weight.0"
            roles |= {f"{stem}.up": role, f"{stem}.down": role}
    if any(recipe.unfreeze.values()) and not any(map(in_backbones, roles)):
        raise UserError("The recipe unfreezes nothing: check tune, and that lora_rank has linear layers to adapt.")
    for name, parameter in model.named_parameters():
        parameter.requires_grad_(name in roles)
    return roles


def _unfrozen(model: ArtFusionNetForImageClassification, recipe: Recipe) -> Iterator[tuple[str, Role]]:
    """A backbone's blocks open from its output toward its input, each learning more slowly than the one above."""
    for part in recipe.tune if recipe.unfreeze else ():
        prefix = f"artfusionnet.backbones.{part}."
        blocks: dict[str, list[str]] = {}
        for name in (name for name, _ in model.named_parameters() if name.startswith(prefix)):
            blocks.setdefault(_BLOCK.findall(name.removeprefix(prefix))[0], []).append(name)
        for depth, names in enumerate(reversed(blocks.values())):
            opens = [
                epoch
                for epoch, share in recipe.unfreeze.items()
                if share and depth < max(1, round(share * len(blocks)))
            ]
            if opens and recipe.backbone_learning_rate:
                role = Role(min(opens), recipe.backbone_learning_rate * recipe.layer_decay**depth)
                yield from ((name, role) for name in names)


def merge_adapters(model: nn.Module) -> None:
    for module in list(filter(parametrize.is_parametrized, model.modules())):
        parametrize.remove_parametrizations(module, "weight")


def rest_frozen_statistics(model: ArtFusionNetForImageClassification) -> None:
    """A frozen batch normalisation must keep its statistics as well as its weights."""
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d) and not module.weight.requires_grad:
            module.eval()
