"""Keeps glibc from handing a step's activations back to the system, only to fault them in again the next step."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX = -1, -3, -4
_KEEPING = {_TRIM_THRESHOLD: -1, _MMAP_MAX: 0}
_USUAL = {_TRIM_THRESHOLD: 64 << 20, _MMAP_THRESHOLD: 32 << 20, _MMAP_MAX: 65536}  # Where glibc's own tuning ends up.


@contextmanager
def keeping_freed_memory(wanted: bool) -> Iterator[None]:
    """About halves the time of a fine-tuning step on a CPU."""
    if not wanted or platform.libc_ver()[0] != "glibc":
        yield
        return
    glibc = ctypes.CDLL(None)
    for setting in _KEEPING.items():
        glibc.mallopt(*setting)
    try:
        yield
    finally:
        for setting in _USUAL.items():
            glibc.mallopt(*setting)
        glibc.malloc_trim(0)
