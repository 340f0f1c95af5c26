"""From a source to a corpus: finds the columns, checks the images, and completes the splits."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from datasets import DatasetDict

from ..errors import Skipped, UserError, announce, logger
from ..models.text_limits import text_fault
from .artists import artists_from_names
from .columns import ARTIST, LABEL, SPLIT, find_column, usual_columns
from .corpus import Corpus
from .duplicates import duplicate_groups
from .fingerprints import fingerprint
from .labels import class_names, holds_lists, split_name, unify, unify_lists
from .listing import Listing, names_a_file
from .options import CorpusOptions
from .sources import Source, read_source
from .splits import SHARES, assign_splits, related_groups
from .texts import copied_passages, joined_text, named_columns, remembered_columns, text_digest


def load_corpus(source: Source, label: str | Sequence[str] | None = None, **options: Any) -> DatasetDict:
    """Opens a folder, table, archive, Hub dataset or `datasets` object. `options` are those of `CorpusOptions`."""
    corpus = read_corpus(source, CorpusOptions(label, **options))
    announce(corpus.skipped)
    return corpus.to_datasets()


def read_corpus(
    source: Source, options: CorpusOptions, fallback_label: str | None = None, fallback_text: Sequence[str] = ()
) -> Corpus:
    """The fallbacks are a model's own columns. They are used if the user named none and the source has them."""
    listing = read_source(source, replace(options, label=options.labels or fallback_label))
    if listing.rows.empty:
        raise UserError(f"Found no images in {source}.")
    if listing.unlisted:
        count, example = len(listing.unlisted), listing.unlisted[0]
        logger.warning("%d images in the folder are not in its table and are not used, such as %s", count, example)
    wanted: Sequence[str | None] = options.labels or [None]
    labels = list(dict.fromkeys(filter(None, (_find_label(listing.rows, name, fallback_label) for name in wanted))))
    listed = {find_column(listing.rows, LABEL, "--multi-label", name) for name in options.multi_label or ()}
    artist = _find_artist(listing.rows, options.artist_column)
    text_columns = _find_text(listing.rows, options, labels, fallback_text)
    given = _take_given_splits(listing, options)
    if options.max_rows:
        shuffled = listing.rows.sample(frac=1, random_state=options.seed)
        listing.rows = shuffled.groupby("split", dropna=False).head(options.max_rows).sort_index()
    _check_rows(listing, text_columns)
    rows = listing.rows
    classes = {}
    for column in dict.fromkeys(filter(None, [*labels, *listed, artist, *usual_columns(rows, LABEL)])):
        is_listed = column in listed or (column != artist and holds_lists(rows[column]))
        rows[column] = unify_lists(rows[column]) if is_listed else unify(rows[column])
        if names := class_names(rows[column], listing.class_names.get(column, ())):
            classes[column] = names
    corpus = Corpus(rows, classes, labels, artist if artist in classes else None, listing.skipped, listing.unlisted)
    corpus.text_columns = text_columns
    _complete_splits(corpus, given, options)
    return corpus


def _find_label(rows: pd.DataFrame, given: str | None, fallback: str | None) -> str | None:
    if given is None and fallback and (found := usual_columns(rows, ((fallback,),))):
        return found[0]
    if given is not None:
        if given.lower() == "artist" and not usual_columns(rows, ((given,),)):
            return _find_artist(rows, None) or find_column(rows, LABEL, "--label", given)
        return find_column(rows, LABEL, "--label", given)
    others = rows.columns.drop(["image", "file", *usual_columns(rows, SPLIT)])
    found = next(filter(None, (usual_columns(others, (tier,)) for tier in LABEL)), list(others))
    return found[0] if len(found) == 1 else None


def _find_artist(rows: pd.DataFrame, given: str | None) -> str | None:
    """Adds an `artist` column from the file names if the source has none."""
    column = find_column(rows, ARTIST, "--artist-column", given)
    if column is None and (artists := artists_from_names(rows["file"])) is not None:
        column = "artist"
        rows[column] = artists
    return column


def _find_text(rows: pd.DataFrame, options: CorpusOptions, labels: list[str], fallback: Sequence[str]) -> list[str]:
    columns = named_columns(rows, options.texts) or remembered_columns(rows, fallback)
    if both := set(columns) & set(labels):
        raise UserError(f"{min(both)} cannot be both text and a label: the model would read its answer.")
    return columns


def _take_given_splits(listing: Listing, options: CorpusOptions) -> str | None:
    """Leaves standard names in `split`, and returns the column that they came from, if the source is split."""
    rows = listing.rows
    column = find_column(rows, SPLIT, "--split-column", options.split_column)
    if column and not options.split_by:
        splits = unify(rows[column]).map(lambda name: split_name(name) or name, na_action="ignore")
        # A column called `set` or `phase` may be about the artist's work instead.
        is_meant = options.split_column or column.lower() == "split" or splits.isin(SHARES).any()
        if is_meant and set(splits.dropna()) - {"train"}:
            rows["split"] = splits
            listing.skip(splits.isna().map({True: f"its {column} is empty"}))
            return column
    rows["split"] = "train"
    return None


def _check_rows(listing: Listing, text_columns: list[str]) -> None:
    """Skips the rows with neither a readable image nor text, and gives the others a digest and a group of copies."""
    if text_columns:
        listing.skip(joined_text(listing.rows, text_columns).dropna().map(text_fault))
    rows, texts = listing.rows, joined_text(listing.rows, text_columns)
    named = rows["image"].dropna()
    found = fingerprint(list(named))
    rows["image"], rows["digest"] = (pd.Series(values, named.index, object) for values in (found.paths, found.digests))
    has_image = rows["image"].notna()
    faults = pd.Series(found.errors, named.index, object).reindex(rows.index, fill_value="no such image")
    for file, fault in zip(*(values[~has_image & texts.notna()] for values in (rows["file"], faults)), strict=True):
        if names_a_file(file):
            listing.skipped.append(Skipped(file, f"{fault}, so only its text is used"))
    if not has_image.any() and (rows.empty or texts.isna().all()):
        listing.skip(faults)
        first = listing.skipped[0]
        raise UserError(f"None of the {len(listing.skipped)} images can be read. {first.file}: {first.reason}.")

    copies = pd.Series(np.nan, rows.index)
    if has_image.any():
        thumbnails = found.thumbnails[has_image[named.index].to_numpy()]
        copies[has_image] = duplicate_groups(list(rows["digest"][has_image]), thumbnails)
    rows.loc[~has_image, "digest"] = texts[~has_image].map(text_digest, na_action="ignore")
    rows["copy_group"] = related_groups(copies, rows["digest"], *(copied_passages(rows[name]) for name in text_columns))
    listing.skip(faults[texts.isna()])


def _complete_splits(corpus: Corpus, given: str | None, options: CorpusOptions) -> None:
    """Splits an unsplit corpus, or sets aside validation rows from a training part that came without them."""
    rows = corpus.rows
    columns = ["copy_group"] if options.split_by == "image" else corpus.group_columns
    unit = "artist" if len(columns) > 1 else "image"
    corpus.has_given_splits = given is not None
    corpus.split_method = f"as given ({given})" if given else f"70/15/15 by {unit}, stratified, seed {options.seed}"
    train = rows[rows["split"] == "train"].sort_values("digest")  # The order of the rows must not matter.
    if train.empty or (rows["split"] == "validation").any():
        return
    shares = SHARES
    if given:
        shares = {"train": 0.85, "validation": 0.15}
        corpus.split_method += f", with 15% of train set aside for validation by {unit}, seed {options.seed}"
    labels = train[corpus.label] if corpus.label else pd.Series("", train.index)
    if corpus.label and corpus.is_multi_label(corpus.label):  # A row is dealt for its rarest class.
        counts = labels.explode().value_counts().to_dict()
        labels = labels.map(lambda names: min(names, key=counts.__getitem__), na_action="ignore")
    groups = related_groups(*(train[column] for column in columns))
    rows.loc[train.index, "split"] = assign_splits(labels, groups, shares, options.seed)
