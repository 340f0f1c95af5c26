"""Cuts a long text into pieces that a network can read."""

import math

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence


def windows(tokens: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Splits one text's tokens evenly, repeating its opening and closing marks. Returns ids and their mask."""
    words = tokens[1:-1]
    pieces = words.tensor_split(max(1, math.ceil(len(words) / (size - 2))))
    marked = [torch.cat([tokens[:1], piece, tokens[-1:]]) for piece in pieces]
    ids = pad_sequence(marked, batch_first=True, padding_value=-1)
    return ids.clamp_min(0), ids >= 0
