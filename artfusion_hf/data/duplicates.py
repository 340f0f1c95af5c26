"""Groups copies of one picture without comparing every pair."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

MIN_CORRELATION = 0.9
MIN_DETAIL_CORRELATION = 0.7
_ORDERINGS = 32
_NEIGHBOURS = 4
_BITS = 32
_MIN_CONTRAST = 1.5  # Grey levels. Flatter pictures, such as monochromes, are copies only if their bytes agree.
_MAX_COLOUR_DIFFERENCE = 12
_MAX_STEP = 3
_CHUNK = 8192


def duplicate_groups(digests: Sequence[str], thumbnails: np.ndarray) -> np.ndarray:
    """Numbers the images so that copies (resized, recompressed, brightened or slightly trimmed) share a number."""
    same_bytes, _ = pd.factorize(pd.Series(digests))
    distinct = thumbnails[np.unique(same_bytes, return_index=True)[1]]
    return connect(len(distinct), _similar_pairs(distinct))[same_bytes]


def connect(size: int, pairs: np.ndarray) -> np.ndarray:
    """Numbers the groups that `pairs`, of shape (2, links), join directly or through others."""
    graph = coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), shape=(size, size))
    return connected_components(graph, directed=False)[1]


def _similar_pairs(thumbnails: np.ndarray) -> np.ndarray:
    grey = thumbnails.mean(axis=3, dtype=np.float32)
    # Unrelated pictures often share a layout (a horizon, a lit face), but not its steps from pixel to pixel.
    # The rim is left out and the steps are capped, so that a frame or one strong edge cannot decide.
    steps = [np.diff(grey[:, 1:-1, 1:-1], axis=axis).reshape(len(grey), -1) for axis in (1, 2)]
    detail = _unit(np.concatenate(steps, axis=1).clip(-_MAX_STEP, _MAX_STEP))
    del steps
    layout = grey.reshape(len(grey), -1)
    has_contrast = layout.std(axis=1) > _MIN_CONTRAST
    layout = _unit(layout)
    pairs = [np.zeros((2, 0), int)]
    for first, second in _candidates(detail):
        alike = np.vecdot(layout[first], layout[second]) > MIN_CORRELATION
        first, second = first[alike], second[alike]
        alike = np.vecdot(detail[first], detail[second]) > MIN_DETAIL_CORRELATION
        alike &= has_contrast[first] & has_contrast[second]
        alike &= _colour_difference(thumbnails[first], thumbnails[second]) < _MAX_COLOUR_DIFFERENCE
        pairs.append(np.stack([first[alike], second[alike]]))
    return np.concatenate(pairs, axis=1)


def _candidates(vectors: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Sorts by random-projection signatures, under which similar vectors tend to land side by side."""
    random = np.random.default_rng(0)
    for _ in range(_ORDERINGS):
        bits = vectors @ random.standard_normal((vectors.shape[1], _BITS), np.float32) > 0
        order = np.argsort(np.packbits(bits, axis=1).view(">u4")[:, 0], kind="stable")
        for gap in range(1, _NEIGHBOURS + 1):
            first, second = order[:-gap], order[gap:]
            for start in range(0, len(first), _CHUNK):
                yield first[start : start + _CHUNK], second[start : start + _CHUNK]


def _unit(vectors: np.ndarray) -> np.ndarray:
    vectors -= vectors.mean(axis=1, keepdims=True)
    vectors /= np.sqrt(np.vecdot(vectors, vectors))[:, None] + 1e-6
    return vectors


def _colour_difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Tells apart the works of a series that repeats one design in other colours."""
    difference = first.astype(np.float32) - second
    return np.abs(difference - difference.mean(axis=3, keepdims=True)).mean(axis=(1, 2, 3))
