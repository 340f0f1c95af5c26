"""Makes an index, or brings one up to date with its files."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from ..data.artists import artists_from_names
from ..data.columns import ARTIST, LABEL, find_column, usual_columns
from ..data.files import is_image
from ..data.fingerprints import file_digest
from ..data.labels import truth_table, unify
from ..data.listing import Listing, display_name
from ..data.options import CorpusOptions
from ..data.sources import read_path
from ..errors import Skipped, UserError, announce
from ..inference.loading import ModelName
from ..models.heads import Head
from ..models.image_reading import looks_like_image
from ..models.image_sources import ImageReadError, is_url
from ..outputs import check_output
from ..workers import progress, threaded_map
from .embedding import Embedder
from .store import INDEX_FILE, Reading, Store, Work

_READINGS_A_WRITE = 16


@dataclass
class Update:
    """`embedded` counts the images that went through the model."""

    works: int = 0
    embedded: int = 0
    removed: int = 0
    skipped: list[Skipped] = field(default_factory=list)


def build_index(
    inputs: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    output: str | os.PathLike[str],
    model: ModelName | None = None,
    overwrite: bool = False,
    label: str | None = None,
    image_column: str | None = None,
    artist_column: str | None = None,
) -> Update:
    """Indexes files, folders and tables. Works from inputs that were named earlier stay as long as their files do.

    `model` is by default the index's own, or `base`. With `overwrite`, another model may embed everything anew.
    """
    inputs = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    if missing := [name for name in inputs if not Path(name).exists()]:
        raise UserError(f"There is no file or folder {missing[0]}.")
    exists = Path(output, INDEX_FILE).is_file()
    check_output(Path(output), overwrite or exists, as_folder=True)
    known = Store(output).settings() if exists else {}
    embedder = Embedder(model or known.get("model", "base"))
    settings = embedder.settings()
    is_other = known.get("fingerprint") not in (None, settings["fingerprint"])
    if is_other and not (overwrite or embedder.succeeds(known)):
        raise UserError(
            f"This index holds the vectors of a different model, {known['model']}. Use that one, or pass --overwrite "
            "to embed everything anew. Your decisions are kept."
        )

    update, options = Update(), CorpusOptions(label, image_column=image_column, artist_column=artist_column)
    named = {work.path: work for name in inputs for work in _list(os.fspath(name), options, embedder.head, update)}
    if not (named or exists):
        announce(update.skipped)
        raise UserError(f"Found no images in {', '.join(map(str, inputs))}.")
    store = Store(output, create=True)
    earlier, sources = {work.path: work for work in store.listed()}, {str(Path(name).resolve()) for name in inputs}
    kept = {path: work for path, work in earlier.items() if work.source not in sources and Path(path).exists()}
    works = _with_digests(list((kept | named).values()), earlier, update)
    store.set_model(settings, {} if is_other else None)
    store.replace_works(works)
    _embed(store, embedder, works, update)
    update.removed = len(earlier.keys() - {work.path for work in works})
    announce(update.skipped)
    return update


def _list(name: str, options: CorpusOptions, head: Head, update: Update) -> Iterator[Work]:
    path = Path(name)
    if path.is_file() and (is_image(name) or looks_like_image(name)):
        listing = Listing(pd.DataFrame({"image": [str(path.absolute())], "file": [name]}, dtype=object))
    else:
        listing = read_path(path, options)
    unlisted = pd.DataFrame(
        {"image": [str(path.absolute() / file) for file in listing.unlisted], "file": listing.unlisted}
    )
    rows = pd.concat([listing.rows, unlisted], ignore_index=True).astype(object)
    update.skipped += listing.skipped
    labels, artists = _labels(rows, options, head), _artists(rows, options)
    given = name if path.is_dir() else os.path.dirname(name)  # noqa: PTH120 (the path stays as it was typed)
    root, source = Path(given).absolute(), str(path.resolve())
    for cells, label, artist in zip(rows.where(rows.notna(), None).to_dict("records"), labels, artists, strict=True):
        image = cells.pop("image")
        if image is None or is_url(image):
            update.skipped.append(Skipped(cells["file"], "an index takes files on disk" if image else "no such image"))
            continue
        is_inside = Path(image).is_relative_to(root)
        file = os.path.join(given, Path(image).relative_to(root)) if is_inside else cells["file"]  # noqa: PTH118
        yield Work(os.path.abspath(image), source, display_name(file), "", "", label, artist, cells)  # noqa: PTH100


def _labels(rows: pd.DataFrame, options: CorpusOptions, head: Head) -> Sequence[str | None]:
    """Unless the user names it, the column that has most of the model's classes. Folders such as `box 3` have none."""
    if options.labels:
        return list(unify(rows[find_column(rows, LABEL, "--label", options.labels[0])]))
    columns = [unify(rows[column]) for column in usual_columns(rows, (*LABEL, *ARTIST, (head.name,)))]
    known = [truth_table(values, head.classes).sum() for values in columns]
    return list(columns[known.index(max(known))]) if any(known) else [None] * len(rows)


def _artists(rows: pd.DataFrame, options: CorpusOptions) -> Sequence[str | None]:
    column = find_column(rows, ARTIST, "--artist-column", options.artist_column)
    artists = rows[column] if column else artists_from_names(rows["file"])
    return [None] * len(rows) if artists is None else list(unify(artists))


def _with_digests(works: list[Work], earlier: dict[str, Work], update: Update) -> list[Work]:
    """A file is read again only if its size or one of its times has changed."""

    def stamped(work: Work) -> Work | Skipped:
        try:
            status, last = Path(work.path).stat(), earlier.get(work.path)
            stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
            return work._replace(
                stamp=stamp, digest=last.digest if last and last.stamp == stamp else file_digest(work.path)
            )
        except (OSError, ImageReadError) as error:
            return Skipped(work.file, str(error))

    results = list(progress(threaded_map(stamped, works), "Checking files", len(works)))
    update.skipped += [result for result in results if isinstance(result, Skipped)]
    return [result for result in results if isinstance(result, Work)]


def _embed(store: Store, embedder: Embedder, works: list[Work], update: Update) -> None:
    done = store.read_digests()
    waiting = {work.digest: work.path for work in works if work.digest not in done}
    unsaved: dict[str, Reading] = {}
    faults = {}
    try:
        for reading, digest in zip(
            progress(embedder.read(waiting.values()), "Indexing", len(waiting)), waiting, strict=True
        ):
            if isinstance(reading, ImageReadError):
                faults[digest] = str(reading)
                continue
            unsaved[digest] = reading
            if len(unsaved) == _READINGS_A_WRITE:
                store.add_readings(unsaved)
                unsaved = {}
    finally:
        store.add_readings(unsaved)
    broken = [Skipped(work.file, faults[work.digest]) for work in works if work.digest in faults]
    update.skipped += broken
    update.works, update.embedded = len(works) - len(broken), len(waiting) - len(faults)
