"""What a user can say about how to read a source."""

from dataclasses import dataclass
from typing import Literal

SplitBy = Literal["artist", "image"]


@dataclass(frozen=True)
class CorpusOptions:
    """Columns left as `None` are found by their usual names.

    `split_by` replaces any given splits, and `max_rows` limits each split of the source.
    """

    label: str | None = None
    image_column: str | None = None
    artist_column: str | None = None
    split_column: str | None = None
    split_by: SplitBy | None = None
    seed: int = 0
    revision: str | None = None
    streaming: bool = False
    max_rows: int | None = None

    @property
    def named_columns(self) -> list[str]:
        return list(filter(None, (self.label, self.image_column, self.artist_column, self.split_column)))
