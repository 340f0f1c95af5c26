"""What happens to a painting's picture on its way to a user: compression, bad optics, bad light, a frame, an angle."""

import io
from collections.abc import Callable
from typing import Annotated

import pandas as pd
from PIL import Image, ImageFilter, ImageOps
from pydantic import Field
from torchvision.transforms.v2 import functional

from ..data.cache import store_image
from ..data.fingerprints import file_digest
from ..models.image_reading import read_image
from ..training.recipe import Settings
from ..workers import progress, threaded_map

SIDE = 224
_WOOD, _GILT, _WALL = (74, 48, 24), (196, 158, 72), (208, 204, 196)

Share = Annotated[float, Field(gt=0, lt=0.5)]


class Damage(Settings):
    """Sizes refer to a picture with `SIDE` pixels on its short side, so that they mean the same for any corpus."""

    frame: Share | None = None
    perspective: Share | None = None
    colour_cast: Share | None = None
    blur: float | None = Field(None, gt=0, le=SIDE)
    resolution: int | None = Field(None, ge=1, le=SIDE)
    jpeg: int | None = Field(None, ge=1, le=100)

    def __call__(self, picture: Image.Image) -> Image.Image:
        picture = ImageOps.cover(picture, (SIDE, SIDE))
        if self.frame:
            width = round(self.frame * SIDE)
            picture = ImageOps.expand(ImageOps.expand(picture, width // 3, _GILT), width - width // 3, _WOOD)
        if self.perspective:
            picture = _seen_from_the_left(picture, self.perspective)
        if self.colour_cast:  # Lamplight, or yellowed varnish.
            red, blue = 1 + self.colour_cast, 1 - self.colour_cast
            picture = picture.convert("RGB", (red, 0, 0, 0, 0, 1, 0, 0, 0, 0, blue, 0))
        if self.blur:
            picture = picture.filter(ImageFilter.GaussianBlur(self.blur))
        if self.resolution:
            picture = ImageOps.cover(picture, (self.resolution, self.resolution))
        if self.jpeg:
            picture = Image.open(io.BytesIO(_encoded(picture, "JPEG", quality=self.jpeg)))
        return picture


def altered(rows: pd.DataFrame, change: Callable[[Image.Image], Image.Image]) -> pd.DataFrame:
    """The rows with changed pictures, which get files of their own so that their features are cached as usual."""

    def store(path: str) -> str:
        return store_image(_encoded(change(read_image(path, min_side=2 * SIDE)), "PNG", compress_level=1))

    paths = list(progress(threaded_map(store, rows["image"]), "Changing images", len(rows)))
    return rows.assign(image=paths, digest=list(map(file_digest, paths)))


def _seen_from_the_left(picture: Image.Image, share: float) -> Image.Image:
    """The far edge loses `share` of its height at each end."""
    width, height = picture.size
    corners = [[0, 0], [width, 0], [width, height], [0, height]]
    far, drop = round(width * (1 - share / 2)), round(height * share)
    moved = [[0, 0], [far, drop], [far, height - drop], [0, height]]
    return functional.perspective(picture, corners, moved, fill=list(_WALL))


def _encoded(picture: Image.Image, format: str, **settings: int) -> bytes:
    content = io.BytesIO()
    picture.save(content, format, **settings)
    return content.getvalue()
