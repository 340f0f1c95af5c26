"""The images for self-supervised adaptation."""

import pandas as pd

from ..data.corpus import Corpus
from ..data.duplicates import duplicate_groups
from ..data.fingerprints import fingerprint
from ..data.loading import read_corpus
from ..data.options import CorpusOptions
from ..errors import announce


def unlabelled_rows(corpus: Corpus, source: str | None) -> pd.DataFrame:
    """The training part, labelled or not, and further images that share no picture or artist with held-out rows."""
    is_train = corpus.rows["split"] == "train"
    if source is None:
        return corpus.rows[is_train]
    extra = read_corpus(source, CorpusOptions(split_by="image"))
    announce(extra.skipped)
    corpus.skipped += extra.skipped
    held_out, rows = corpus.rows[~is_train], extra.rows
    found = fingerprint([*held_out["image"], *rows["image"]])
    groups = pd.Series(duplicate_groups(list(map(str, found.digests)), found.thumbnails))
    leaks = groups[len(held_out) :].isin(groups[: len(held_out)]).to_numpy()
    if extra.artist and corpus.artist in corpus.group_columns:
        leaks = leaks | rows[extra.artist].isin(held_out[corpus.artist].dropna()).to_numpy()
    return pd.concat([corpus.rows[is_train], rows[~leaks]]).drop_duplicates("digest")
