"""Linear layers in 8-bit integers, on oneDNN. Each token is scaled by its own range, so no image affects another."""

from functools import cache
from typing import Any

import torch
from torch import Tensor

# Without VNNI, products are added in pairs in 16 bits, which larger weights could overflow.
SAFE_WEIGHT = 64
_MAX_CREST = 4000
_ROUNDER = 2.0**23  # From here up a float32 is a whole number, held in its lowest bits.
_NO_OFFSET = torch.zeros(1, dtype=torch.long)


def suits_int8(inputs: Tensor) -> bool:
    """A few layers of a Transformer make values thousands of times the usual, which would leave the rest no bits."""
    tokens = inputs.flatten(0, -2).float()
    centred = tokens - tokens.mean(dim=0)
    return bool(centred.max() - centred.min() < _MAX_CREST * centred.abs().mean())


def quantise(inputs: Tensor, layers: list[tuple[Tensor, Tensor | None]], largest: int) -> list[dict[str, Any]]:
    """The arguments of `Int8Linear` for each weight and bias, given a sample of the input that they all read.

    The input's channels are centred and evened out, and the weights make up for it (Xiao et al., SmoothQuant).
    """
    tokens = inputs.flatten(0, -2).float()
    mean = tokens.mean(dim=0)
    spread = (tokens - mean).square_().mean(dim=0).sqrt()
    strength = torch.stack([weight.square().mean(dim=0) for weight, _ in layers]).mean(dim=0).sqrt()
    # The floors protect a channel that happens to be silent in the sample.
    unit = ((spread + spread.mean() + 1e-12) / (strength + 1e-2 * strength.mean() + 1e-12)).sqrt()
    evened = (tokens - mean) / unit
    below, above = -evened.amin(dim=1).mean(), evened.amax(dim=1).mean()
    zero = int((255 * below / (below + above + 1e-12)).clamp(16, 239))

    arguments = []
    for weight, bias in layers:
        scaled = weight * unit
        steps = torch.maximum(scaled.amax(dim=1), -scaled.amin(dim=1)).clamp_min(1e-20) / largest
        rounded = {"weight": scaled.div_(steps[:, None]).round_().to(torch.int8), "steps": steps}
        offset = weight @ mean + (0 if bias is None else bias)
        arguments.append(rounded | {"bias": offset, "gain": 1 / unit, "shift": -mean / unit, "zero": zero})
    return arguments


class Int8Linear:
    """Layers of one `group`, such as query, key and value, read the same tensor, which is then rounded only once."""

    def __init__(
        self, weight: Tensor, steps: Tensor, bias: Tensor, gain: Tensor, shift: Tensor, zero: int, group: str, to: str
    ) -> None:
        self.weight = torch.ops.onednn.qlinear_prepack(weight, None)
        self.steps, self.bias, self.gain, self.shift = (values.clone() for values in (steps, bias, gain, shift))
        self.zero, self.group, self.dtype = zero, group, getattr(torch, to)
        self.rounder = torch.full_like(self.gain, _ROUNDER + zero)  # As a scalar it would not be vectorised.

    def __call__(self, inputs: Tensor) -> Tensor:
        notes = vars(inputs) if self.group else {}
        if self.group not in notes:
            notes[self.group] = self._round(inputs)
        tokens, token_steps = notes[self.group]
        product = _multiply(tokens, self.zero, self.weight, self.steps)
        return torch.addcmul(self.bias, product, token_steps, out=product).to(self.dtype)

    def _round(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Returns bytes, and what a step of one is worth in each token."""
        tokens = torch.addcmul(self.shift, inputs, self.gain)
        above, below = tokens.amax(-1, True) * (1 / (255 - self.zero)), tokens.amin(-1, True) * (-1 / self.zero)
        steps = torch.maximum(above, below).clamp_min_(1e-20)
        torch.addcmul(self.rounder, tokens, steps.reciprocal(), out=tokens)
        return tokens.view(torch.int32).to(torch.uint8), steps


@cache
def largest_weight() -> int:
    """Found by trial, as oneDNN may be using fewer instructions than the processor has."""
    weight = torch.ops.onednn.qlinear_prepack(torch.full((64, 64), 127, dtype=torch.int8), None)
    product = _multiply(torch.full((64, 64), 255, dtype=torch.uint8), 0, weight, torch.ones(64))
    return 127 if product.min() == 64 * 127 * 255 else SAFE_WEIGHT


def _multiply(tokens: Tensor, zero: int, weight: Tensor, steps: Tensor) -> Tensor:
    return torch.ops.onednn.qlinear_pointwise.default(
        tokens, 1.0, zero, weight, steps, _NO_OFFSET, None, 1.0, 0, torch.float32, "none", [], ""
    )
