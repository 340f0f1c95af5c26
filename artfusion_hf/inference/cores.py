"""Gives each core its own image. Cores that share one image spend much of their time waiting for each other."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice

import torch

from ..workers import Item, Result, ordered_map

_MAX_LANES = 8  # Beyond this, threads queue for the interpreter, so each takes several cores.


def lanes() -> int:
    return min(torch.get_num_threads(), _MAX_LANES)


def on_cores(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, in order and without gradients. A lone item has all the cores to itself."""
    function, items, threads = torch.no_grad()(function), iter(items), torch.get_num_threads()
    first = list(islice(items, 2))
    if len(first) < 2 or threads == 1:
        yield from map(function, chain(first, items))
        return
    pool = ThreadPoolExecutor(lanes(), initializer=_use_threads, initargs=(threads // lanes(), threads))
    yield from ordered_map(pool, function, chain(first, items), ahead=2 * lanes())


def _use_threads(count: int, usual: int) -> None:
    """PyTorch's count is each thread's own, but a new thread starts from the one that was set last, anywhere."""
    torch.get_num_threads()  # That start happens here, and not after the next line.
    torch.set_num_threads(count)
    with ThreadPoolExecutor(1) as elsewhere:
        elsewhere.submit(torch.set_num_threads, usual)
