"""The part of a model outside its backbones, which is all that a built-in model stores."""

from torch import Tensor, nn

_FROZEN = "artfusionnet.backbones."


def trained_state(model: nn.Module) -> dict[str, Tensor]:
    return {name: tensor.contiguous() for name, tensor in model.state_dict().items() if not name.startswith(_FROZEN)}


def load_trained_state(model: nn.Module, state: dict[str, Tensor]) -> None:
    """Fails unless `state` covers everything outside the backbones."""
    frozen = {name: tensor for name, tensor in model.state_dict().items() if name.startswith(_FROZEN)}
    model.load_state_dict(frozen | state)
