"""Carries an index over to new weights of the built-in model that made it."""

import pandas as pd

from ..data.fingerprints import file_digest
from ..errors import UserError, logger, printable
from ..models.image_sources import ImageReadError
from ..workers import progress
from .embedding import Embedder
from .store import Store


def embed_anew(store: Store, works: pd.DataFrame, embedder: Embedder) -> None:
    """All or nothing, so that an index whose files are out of reach keeps what it has."""
    logger.warning("This release has new weights for %s, so the index is embedded anew, once.", embedder.name)
    paths, readings = dict(zip(works["digest"], works["path"], strict=True)), {}
    results = progress(embedder.read(paths.values()), "Indexing", len(paths))
    for reading, (digest, path) in zip(results, paths.items(), strict=True):
        if isinstance(reading, ImageReadError) or file_digest(path) != digest:
            raise UserError(f"{printable(path)} has gone or changed. Put it back, or run `artfusion index` again.")
        readings[digest] = reading
    store.set_model(embedder.settings(), readings)
