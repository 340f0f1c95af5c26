"""The feature cache of the text branch."""

import hashlib
from collections.abc import Sequence

from safetensors.torch import load, save

from ..data.cache import cache_folder, write_whole
from ..inference.digests import weights_digest
from ..inference.text_reader import TextReader
from ..models.backbones import Features
from ..models.modeling_multimodal import batch_texts
from ..workers import progress
from .feature_cache import FeatureCache

# Raise this whenever `TextBackbones` changes what it gives.
_VERSION = 1


class TextCache(FeatureCache):
    """Each file is named after its text's tokens."""

    def __init__(self, reader: TextReader) -> None:
        self.reader = reader
        key = hashlib.sha256(repr((_VERSION, reader.config.text_window, reader.dtype)).encode())
        self.folder = cache_folder("text-features", weights_digest(key, reader.backbones.state_dict()))

    def add(self, texts: Sequence[str | None]) -> list[str | None]:
        """Returns each text's digest, or `None` where there is nothing to read."""
        digests = []
        for tokens in map(self.reader.processor.tokenize, progress(texts, "Reading texts", len(texts))):
            digest = hashlib.sha256(repr(tokens).encode()).hexdigest()[:20] if tokens else None
            if digest and not self._has(digest, 0):
                write_whole(self._path(digest, 0), save(self.reader.features(tokens)))
            digests.append(digest)
        return digests

    def read(self, digests: Sequence[str], views: Sequence[int] | None = None) -> Features:
        return batch_texts([load(self._path(digest, 0).read_bytes()) for digest in digests])
