"""The part of a model outside its backbones, which is all that a built-in model stores."""

from torch import Tensor, nn


def in_backbones(name: str) -> bool:
    return "backbones" in name.split(".")


def trained_state(model: nn.Module) -> dict[str, Tensor]:
    return {name: tensor.contiguous() for name, tensor in model.state_dict().items() if not in_backbones(name)}


def load_trained_state(model: nn.Module, state: dict[str, Tensor]) -> None:
    """Fails unless `state` covers everything outside the backbones."""
    frozen = {name: tensor for name, tensor in model.state_dict().items() if in_backbones(name)}
    model.load_state_dict(frozen | state)
