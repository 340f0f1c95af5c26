"""Decodes images ahead of the model, and hands them over in batches of bytes."""

import multiprocessing
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ..models.image_sources import ImageReadError
from ..workers import Item, Result, chunks, ordered_map, reader_count, threaded_map

Reader = Callable[[Any], Image.Image]
Squares = list[np.ndarray] | ImageReadError

# Starting processes takes about as long as threads need for this many images.
MIN_FOR_PROCESSES = 2048
_CHUNK = 16


class Batch(NamedTuple):
    """`squares` has, for each reader, the readable images as (batch, side, side, 3) bytes."""

    start: int  # Where its first source stands among them all.
    squares: list[Tensor]
    errors: list[ImageReadError | None]  # One for every source of the batch.

    def each(self, answer: Callable[..., Iterable[Result]]) -> list[Result | ImageReadError]:
        """Gives `answer` the squares, if there are any, and puts its results back among the errors."""
        results = iter(answer(*self.squares) if self.squares else ())
        return [error or next(results) for error in self.errors]


def read_batches(
    readers: Sequence[Reader], sources: Iterable[Any], size: int, for_cuda: bool = False
) -> Iterator[Batch]:
    """A GPU outruns threads, which share the interpreter, so a long job for one is decoded by processes."""
    first, sources = peek(sources, MIN_FOR_PROCESSES if for_cuda and sys.platform == "linux" else 2)
    read = partial(_read, readers)
    pictures: Iterable[Squares]
    if len(first) == MIN_FOR_PROCESSES:
        quiet = partial(signal.signal, signal.SIGINT, signal.SIG_IGN)
        pool = ProcessPoolExecutor(reader_count(), multiprocessing.get_context("fork"), quiet)
        work = partial(_read_all, readers)
        pictures = chain.from_iterable(ordered_map(pool, work, chunks(sources, _CHUNK), ahead=4 * reader_count()))
    else:
        pictures = threaded_map(read, sources, ahead=3 * size) if len(first) > 1 else map(read, sources)
    for number, chunk in enumerate(chunks(pictures, size)):
        readable = [item for item in chunk if not isinstance(item, ImageReadError)]
        squares = [_stack(arrays, for_cuda) for arrays in zip(*readable, strict=True)]
        yield Batch(number * size, squares, [item if isinstance(item, ImageReadError) else None for item in chunk])


def peek(items: Iterable[Item], count: int) -> tuple[list[Item], Iterator[Item]]:
    """The first few items, and all of them."""
    items = iter(items)
    first = list(islice(items, count))
    return first, chain(first, items)


def _read(readers: Sequence[Reader], source: Any) -> Squares:
    if source is None:
        return ImageReadError("no such image")
    try:
        return [np.asarray(read(source)) for read in readers]
    except ImageReadError as error:
        return error.with_traceback(None)


def _read_all(readers: Sequence[Reader], sources: list[Any]) -> list[Squares]:
    return [_read(readers, source) for source in sources]


def _stack(arrays: Sequence[np.ndarray], pinned: bool) -> Tensor:
    batch = torch.empty(len(arrays), *arrays[0].shape, dtype=torch.uint8, pin_memory=pinned)
    np.stack(arrays, out=batch.numpy())
    return batch
