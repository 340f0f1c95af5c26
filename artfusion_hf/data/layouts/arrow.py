"""Parquet files, Hub streams and `datasets` objects. Their embedded images are written to the cache as files."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from datasets import ClassLabel, Dataset, Features, Image, IterableDataset, Value
from datasets.info import DatasetInfosDict

from ...errors import UserError
from ...models.image_sources import is_url
from ...workers import progress
from ..cache import store_image
from ..columns import IMAGE, SPLIT, NoImageColumn, find_column, usual_columns
from ..files import Folder
from ..labels import split_in_name
from ..listing import Listing, entry_name, merge
from ..options import CorpusOptions
from ..tables import clean_cell


def read_parquet_folder(folder: Folder, options: CorpusOptions) -> Listing | None:
    try:
        files = folder.matching(r".*\.parquet")
        return read_parquet(files, lambda file: (folder.root / file).open("rb"), options, folder) if files else None
    except NoImageColumn:
        if not folder.images:
            raise
        return None  # A table of something else, among images.


def read_parquet(
    files: list[str], open_file: Callable[[str], BinaryIO], options: CorpusOptions, folder: Folder
) -> Listing:
    """Reads a few rows at a time, and stops early once a split has `max_rows`."""
    listings, declared = [], _declared_classes(folder)
    taken: Counter[str | None] = Counter()
    for file in files:
        split = split_in_name(Path(file).stem) or split_in_name(Path(file).parent.name)
        limit = options.max_rows and options.max_rows - taken[split]
        if limit == 0:
            continue
        try:
            with open_file(file) as stream, pq.ParquetFile(stream, buffer_size=1 << 22, pre_buffer=False) as parquet:
                records = (record for batch in parquet.iter_batches(batch_size=32) for record in batch.to_pylist())
                features = Features.from_arrow_schema(parquet.schema_arrow)
                features.update({name: declared[name] for name in declared if features.get(name) == Value("int64")})
                listings.append(_read_records(islice(records, limit), features, options, folder, file, split))
        except pa.ArrowException as error:
            raise UserError(f"Cannot read {file}: {error}") from error
        taken[split] += len(listings[-1].rows)
    return merge(listings)


def _declared_classes(folder: Folder) -> dict[str, ClassLabel]:
    """A Hub dataset may name its classes only in its card, and store numbers."""
    with suppress(Exception):  # The README of an ordinary folder need not be a valid card.
        for info in DatasetInfosDict.from_directory(folder.root).values():
            return {name: feature for name, feature in info.features.items() if isinstance(feature, ClassLabel)}
    return {}


def read_datasets(parts: Mapping[str, Dataset | IterableDataset], options: CorpusOptions) -> Listing:
    listings = []
    for split, part in parts.items():
        features = part.features or Features.from_arrow_schema(pa.Table.from_pylist(list(part.take(1))).schema)
        for column in [column for column, feature in features.items() if isinstance(feature, Image)]:
            part = part.cast_column(column, Image(decode=False))
        records = islice(part.with_format(None), options.max_rows)
        listings.append(_read_records(records, features, options, Folder(Path()), str(split), str(split)))
    return merge(listings)


def _read_records(
    records: Iterable[dict[str, Any]],
    features: Features,
    options: CorpusOptions,
    folder: Folder,
    name: str,
    split: str | None,
) -> Listing:
    embedded = [column for column, feature in features.items() if _holds_images(feature)]
    if len(embedded) == 1 and not options.image_column:
        image = embedded[0]
    elif not (image := find_column(features, IMAGE, "--image-column", options.image_column) or ""):
        raise NoImageColumn(name, features)
    elements = {column: getattr(feature, "feature", feature) for column, feature in features.items()}
    class_names = {column: feature.names for column, feature in elements.items() if isinstance(feature, ClassLabel)}
    kept = [column for column in features if column not in (image, "image", *embedded)]

    def rows() -> Iterator[dict[str, str | None]]:
        for number, record in enumerate(progress(records, f"Reading {name}"), start=1):
            row = {column: _as_text(record[column], class_names.get(column)) for column in kept}
            path, file = _store(record[image], folder)
            yield row | {"image": path, "file": row.get("file") or file or entry_name(name, number)}

    table = pd.DataFrame(rows(), columns=list(dict.fromkeys(["image", "file", *kept])), dtype=object)
    if split and not usual_columns(table, SPLIT):
        table["split"] = split
    return Listing(table, class_names=class_names)


def _holds_images(feature: Any) -> bool:
    is_binary = isinstance(feature, Value) and feature.dtype.endswith("binary")
    return is_binary or isinstance(feature, Image) or (isinstance(feature, dict) and "bytes" in feature)


def _as_text(value: Any, class_names: list[str] | None) -> str | None:
    if class_names is None:
        return clean_cell(value)
    if isinstance(value, list):
        return clean_cell([class_names[index] for index in value])
    return class_names[value] if value is not None and value >= 0 else None


def _store(image: dict[str, Any] | bytes | str | None, folder: Folder) -> tuple[str | None, str | None]:
    """Returns the image's path on disk and its own name."""
    if not isinstance(image, dict):
        image = {"bytes" if isinstance(image, bytes) else "path": image}
    content, name = image.get("bytes"), image.get("path")
    if content is None:
        return (name if not name or is_url(name) else folder.locate(name)), name
    return store_image(content), name
