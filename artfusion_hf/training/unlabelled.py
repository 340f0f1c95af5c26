"""Images to learn from without their labels."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches

import pandas as pd

from ..data.corpus import Corpus
from ..data.duplicates import duplicate_groups
from ..data.fingerprints import fingerprint
from ..data.loading import read_corpus
from ..data.options import CorpusOptions
from ..data.sources import Source, source_name
from ..errors import announce, logger

_ALIKE = 0.8


def unlabelled_rows(corpus: Corpus, *sources: Source | None) -> pd.DataFrame:
    """The training part, labelled or not, and further images that share no picture or artist with held-out rows."""
    extras = [_without_leaks(corpus, source) for source in sources if source is not None]
    train = corpus.rows[corpus.rows["split"] == "train"]
    return pd.concat([train, *extras]).drop_duplicates("digest") if extras else train


def _without_leaks(corpus: Corpus, source: Source) -> pd.DataFrame:
    extra = read_corpus(source, CorpusOptions(split_by="image"))
    announce(extra.skipped)
    corpus.skipped += extra.skipped
    held_out, rows = corpus.rows[corpus.rows["split"] != "train"], extra.rows
    found = fingerprint([*held_out["image"], *rows["image"]])
    groups = pd.Series(duplicate_groups(list(map(str, found.digests)), found.thumbnails))
    leaks = groups[len(held_out) :].isin(groups[: len(held_out)]).to_numpy()
    if extra.artist and corpus.artist in corpus.group_columns:
        artists = namesakes(rows[extra.artist].dropna(), held_out[corpus.artist].dropna())
        leaks = leaks | rows[extra.artist].isin(artists).to_numpy()
    if leaks.any():
        logger.info("Leaving out %d images of %s that may be held out", leaks.sum(), source_name(source))
    return rows[~leaks]


def namesakes(names: Iterable[str], others: Iterable[str]) -> set[str]:
    """The names that may be one of the others as another catalogue writes it. A doubt counts as a match."""
    known = {" ".join(words): set(words) for words in map(_words, set(others)) if words}

    def is_known(words: list[str]) -> bool:
        is_part = any(theirs.issubset(words) or theirs.issuperset(words) for theirs in known.values())
        return is_part or bool(get_close_matches(" ".join(words), known, 1, _ALIKE))

    return {name for name in set(names) if is_known(_words(name))}


def _words(name: str) -> list[str]:
    """`GOGH, Vincent van` and `vincent-van-gogh` have the same ones."""
    bare = "".join(letter for letter in unicodedata.normalize("NFKD", name) if not unicodedata.combining(letter))
    return sorted(re.findall(r"[^\W_]+", bare.casefold()))
