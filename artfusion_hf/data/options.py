"""What a user can say about how to read a source."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

SplitBy = Literal["artist", "image"]


@dataclass(frozen=True)
class CorpusOptions:
    """Columns left as `None` are found by their usual names.

    The cells of `multi_label` columns list several classes. With `text` columns, a row needs no image.
    `split_by` replaces any given splits, and `max_rows` limits each split of the source.
    """

    label: str | Sequence[str] | None = None
    multi_label: Sequence[str] | None = None
    image_column: str | None = None
    artist_column: str | None = None
    split_column: str | None = None
    split_by: SplitBy | None = None
    seed: int = 0
    revision: str | None = None
    streaming: bool = False
    max_rows: int | None = None
    text: str | Sequence[str] | None = None

    @property
    def labels(self) -> list[str]:
        """The first decides the split and the headline scores."""
        labels = [self.label] if isinstance(self.label, str) else list(self.label or ())
        return labels or list(self.multi_label or ())

    @property
    def texts(self) -> list[str]:
        return [self.text] if isinstance(self.text, str) else list(self.text or ())

    @property
    def task(self) -> str:
        """For corpora that bring a split for each label."""
        return self.labels[0].lower() if self.labels else ""

    @property
    def named_columns(self) -> list[str]:
        names = (*self.labels, *self.texts, self.image_column, self.artist_column, self.split_column)
        return list(filter(None, names))
