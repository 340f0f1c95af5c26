"""Says early how long a study will take, and corrects that after every run."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

from torch import Tensor, nn
from tqdm import tqdm

from ..errors import logger, printable

_SAMPLE_SECONDS = 3


class Clock:
    def __init__(self, runs: int) -> None:
        self.total, self.done = runs, 0
        self.durations: list[float] = []

    @contextmanager
    def sampling(self, classifier: nn.Module, rows: int) -> Iterator[None]:
        """Estimates from the first seconds of the first run, which will take `rows` rows through `classifier`."""
        started, seen, has_told = None, 0, bool(self.durations)

        def count(module: nn.Module, inputs: tuple[Tensor, ...], logits: Tensor) -> None:
            nonlocal started, seen, has_told
            if has_told or not module.training:
                return
            if started is None:
                started = time.monotonic()
                return
            seen, elapsed = seen + len(logits), time.monotonic() - started
            if elapsed > _SAMPLE_SECONDS:
                has_told = True
                logger.info("\nExpected time: %s", self._left(elapsed * rows / seen))

        with classifier.register_forward_hook(count):
            yield

    def finished(self, name: str, seconds: float) -> None:
        self.done += 1
        self.durations.append(seconds)
        left = self._left(median(self.durations))
        logger.info("Run %d of %d done (%s). Expected time left: %s", self.done, self.total, printable(name), left)

    def _left(self, seconds_a_run: float) -> str:
        time_left = tqdm.format_interval(seconds_a_run * max(0, self.total - self.done))
        return f"about {time_left}, beside any pass of a backbone over new images."
