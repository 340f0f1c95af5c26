"""Reads artists from WikiArt-style file names, such as `claude-monet_water-lilies.jpg`."""

import re

import pandas as pd

_NAME = re.compile(r"(?:^|/)([^\W\d_][^/_]*)_[^/]+$")


def artists_from_names(files: pd.Series) -> pd.Series | None:
    """Returns the artists, or `None` unless the names are mostly of this kind.

    Prefixes such as `IMG` and `portrait` are not people, and lack the hyphen between a first and a last name.
    """
    artists = pd.Series([match and match[1] for match in map(_NAME.search, files)], files.index, dtype=object)
    names = set(artists.dropna())
    hyphenated = sum("-" in name for name in names)
    return artists if artists.notna().mean() > 0.5 and hyphenated >= max(2, len(names) / 3) else None
