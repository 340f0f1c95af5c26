"""A source, checked and split: the one form in which every command sees its data."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd
import PIL.Image
import pyarrow as pa
from datasets import ClassLabel, Dataset, DatasetDict, DatasetInfo, Features, Image, List, Value

from ..errors import Skipped, UserError
from ..models.image_reading import read_image
from .splits import SHARES


class Painting(Image):
    """Decodes as the model does. The stock feature stops at a broken EXIF block, and ignores colour profiles."""

    def decode_example(self, value: dict[str, Any], token_per_repo_id: Any = None) -> PIL.Image.Image:
        return read_image(value["bytes"] or value["path"])


@dataclass
class Corpus:
    """The readable images of a source. Beside its own columns, `rows` has `digest`, `copy_group` and `split`.

    If it has `text_columns`, a row may have text and no `image`.
    """

    rows: pd.DataFrame
    classes: dict[str, list[str]]
    labels: list[str]
    artist: str | None
    skipped: list[Skipped]
    unlisted: list[str] = field(default_factory=list)
    split_method: str = ""
    has_given_splits: bool = False
    text_columns: list[str] = field(default_factory=list)

    @property
    def label(self) -> str | None:
        return self.labels[0] if self.labels else None

    def is_multi_label(self, column: str) -> bool:
        """Such a column holds tuples of classes."""
        return isinstance(next(iter(self.rows[column].dropna()), None), tuple)

    def require_label(self) -> str:
        if self.label is None:
            columns = ", ".join(self.rows.columns.drop(["image", "file", "digest", "copy_group", "split"]))
            advice = f"Choose one with --label: {columns}." if columns else "Sort the images into a folder per class."
            raise UserError(f"Cannot tell which column is the label. {advice}")
        return self.label

    @cached_property
    def group_columns(self) -> list[str]:
        """The columns whose values must not be on two sides of a split."""
        if self.artist is None or self.artist == self.label:
            return ["copy_group"]
        if self.label:
            pairs = self.rows[[self.label, self.artist]].dropna()
            if len(pairs) > len(self.rows) / 2 and pairs.groupby(self.label)[self.artist].nunique().max() == 1:
                return ["copy_group"]  # Each class is one artist, so the artist is the label in all but name.
        return ["copy_group", self.artist]

    def leaks(self) -> pd.Series:
        """Marks the held-out rows that share an artist or a picture with a split that a model learns from first."""
        rows = self.rows
        leaked = pd.Series(False, rows.index)
        for split in set(rows["split"]) - {"train"}:
            earlier = rows[rows["split"].isin({"train", "validation"} - {split})]
            for column in self.group_columns:
                leaked |= (rows["split"] == split) & rows[column].isin(earlier[column].dropna())
        return leaked

    def split_names(self) -> list[str]:
        present = set(self.rows["split"])
        return [split for split in SHARES if split in present] + sorted(present - set(SHARES))

    def scored_split(self) -> str:
        """The part to report on: the test part if there is one."""
        return next((split for split in ("test", "validation") if split in self.split_names()), self.split_names()[-1])

    def to_datasets(self) -> DatasetDict:
        features, columns = Features(), {}
        for column, values in self.rows.items():
            if column in self.classes and self.is_multi_label(column):
                features[column] = List(ClassLabel(names=self.classes[column]))
                numbers = values.map(features[column].feature.str2int, na_action="ignore")
                columns[column] = pa.array(numbers, pa.list_(pa.int64()), from_pandas=True)
            elif column in self.classes:
                features[column] = ClassLabel(names=self.classes[column])
                codes = pd.Categorical(values, self.classes[column]).codes
                columns[column] = pa.array(codes, pa.int64(), mask=codes < 0)
            else:
                features[column] = Value("int64" if column == "copy_group" else "string")
                columns[column] = pa.array(values, features[column].pa_type, from_pandas=True)
        features["image"] = Painting()
        columns["image"] = features["image"].cast_storage(columns["image"])
        table = pa.table(columns).cast(features.arrow_schema)
        in_split = {split: pa.array(self.rows["split"] == split) for split in self.split_names()}
        return DatasetDict(
            {split: Dataset(table.filter(mask), DatasetInfo(features=features)) for split, mask in in_split.items()}
        )
