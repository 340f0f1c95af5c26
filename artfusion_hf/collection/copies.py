"""Recognises a cropped or dimmed copy among a search's candidates, by the lines of its picture.

To a model, a poor copy is often less like its original than a sister work is.
"""

from functools import cache
from itertools import product

import numpy as np
from torch import Tensor
from torch.nn import functional

SKETCH_SIDE = 32
_COMPARED_SIDE = 12
_TRIMS = (0, 0.05, 0.1, 0.15, 0.2)  # Of the original, on each side.
_UNRELATED, _SAME = 0.65, 0.8
_FLAT = 6.0  # Damps the score of monochromes, which would agree by chance.


def sketches(squares: Tensor) -> np.ndarray:
    """From (batch, side, side, 3) bytes to small grey pictures."""
    return functional.adaptive_avg_pool2d(squares.float().mean(dim=-1), SKETCH_SIDE).round().byte().cpu().numpy()


def copy_likeness(query: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """From 0 to 1 for each candidate: whether the query is some crop of it."""
    return ((_correlations(query, candidates) - _UNRELATED) / (_SAME - _UNRELATED)).clip(0, 1)


def _correlations(query: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    crops = _crops()
    wanted = _lines(crops[0] @ query @ crops[0].T)
    stacked = crops.reshape(-1, SKETCH_SIDE)
    best = []
    for candidate in candidates:
        cropped = (stacked @ candidate @ stacked.T).reshape(len(crops), _COMPARED_SIDE, len(crops), _COMPARED_SIDE)
        best.append((_lines(cropped.swapaxes(1, 2)) @ wanted).max())
    return np.array(best)


@cache
def _crops() -> np.ndarray:
    """For each pair of trims, the matrix that averages what is left of a row into fewer cells."""
    pixels, matrices = np.arange(SKETCH_SIDE), []
    for start, end in product(_TRIMS, repeat=2):
        edges = np.linspace(start, 1 - end, _COMPARED_SIDE + 1)[:, None] * SKETCH_SIDE
        overlap = (np.minimum(edges[1:], pixels + 1) - np.maximum(edges[:-1], pixels)).clip(0)
        matrices.append(overlap / overlap.sum(axis=1, keepdims=True))
    return np.array(matrices, np.float32)


def _lines(pictures: np.ndarray) -> np.ndarray:
    """The steps from cell to cell. Their roots keep one strong edge, such as a horizon, from deciding."""
    steps = np.concatenate([np.diff(pictures, axis=axis).reshape(*pictures.shape[:-2], -1) for axis in (-1, -2)], -1)
    steps = np.sign(steps) * np.sqrt(np.abs(steps))
    steps -= steps.mean(axis=-1, keepdims=True)
    return steps / np.sqrt(np.vecdot(steps, steps) + _FLAT)[..., None]
