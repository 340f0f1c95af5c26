"""Reads every image once, to find the broken ones and to recognise copies."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from ..models.image_reading import read_image
from ..models.image_sources import ImageReadError, is_url, open_source
from ..workers import progress, threaded_map
from .cache import store_image
from .listing import display_name

THUMBNAIL_SIDE = 16


@dataclass
class Fingerprints:
    """One entry an image. A broken image has an error, and nothing else."""

    paths: list[str | None]
    digests: list[str | None]
    errors: list[str | None]
    thumbnails: np.ndarray  # (images, side, side, 3)


def fingerprint(sources: Sequence[str]) -> Fingerprints:
    found = Fingerprints([], [], [], np.zeros((len(sources), THUMBNAIL_SIDE, THUMBNAIL_SIDE, 3), np.uint8))
    for index, result in enumerate(progress(threaded_map(_read, sources), "Checking images", len(sources))):
        path, digest, error = None, None, None
        if isinstance(result, str):
            error = result
        else:
            path, digest, found.thumbnails[index] = result
        found.paths.append(path)
        found.digests.append(digest)
        found.errors.append(error)
    return found


def file_digest(path: str) -> str:
    with open_source(path) as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:20]  # type: ignore[call-overload]


def _read(source: str) -> tuple[str, str, np.ndarray] | str:
    try:
        if is_url(source) or display_name(source) != source:  # Arrow cannot hold a path that is not UTF-8.
            with open_source(source) as stream:
                source = store_image(stream.read())
        digest = file_digest(source)
        image = read_image(source, min_side=4 * THUMBNAIL_SIDE)
    except ImageReadError as error:
        return str(error)
    return source, digest, np.asarray(image.resize((THUMBNAIL_SIDE, THUMBNAIL_SIDE), Image.Resampling.BILINEAR))
