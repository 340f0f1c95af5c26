"""The one way from a file to pixels: upright, 8-bit sRGB, with transparency shown on white."""

import io
import math
import os
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from .image_sources import ImageReadError, open_source

register_heif_opener()

MAX_PIXELS = 500 * 10**6
FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF", "JPEG2000", "BMP", "GIF", "PPM", "PSD")

ImageSource = str | os.PathLike | bytes | Image.Image

_LARGE_PIXELS = 50 * 10**6
_BAND_PIXELS = 4 * 10**6
_PILLOW_LIMIT_LOCK = threading.Lock()
_SRGB = ImageCms.createProfile("sRGB")
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def read_image(source: ImageSource, min_side: int | None = None, timeout: float | None = None) -> Image.Image:
    """Returns the picture as a viewer shows it, or raises `ImageReadError`.

    With `min_side`, a large picture is shrunk while it is read, keeping both sides at least that long.
    """
    try:
        if isinstance(source, Image.Image):
            return _as_shown(source, min_side)
        with open_source(source, timeout) as stream, _opened(stream) as image:
            if min_side:
                image.draft(None, (min_side, min_side))
            return _as_shown(image, min_side)
    except UnidentifiedImageError as error:
        raise ImageReadError("not an image, or not in a supported format") from error
    except ImageReadError:
        raise
    except Exception as error:  # Decoders report damage with many unrelated exception types.
        raise ImageReadError(f"damaged image: {error}") from error


def read_square(
    source: ImageSource, image_size: int, jpeg_quality: int | None, crop_to_square: bool, timeout: float | None = None
) -> Image.Image:
    """The picture as a model sees it. `ArtFusionNetImageProcessor` explains the settings."""
    picture = read_image(source, min_side=2 * image_size, timeout=timeout)
    fit = ImageOps.fit if crop_to_square else Image.Image.resize
    picture = fit(picture, (image_size, image_size), Image.Resampling.BILINEAR)
    if jpeg_quality is None:
        return picture
    compressed = io.BytesIO()
    picture.save(compressed, "JPEG", quality=jpeg_quality)
    return Image.open(compressed)


def looks_like_image(path: str) -> bool:
    """Judges by the header alone."""
    try:
        with open_source(path) as stream, _opened(stream):
            return True
    except Exception:
        return False


@contextmanager
def _opened(stream: BinaryIO) -> Iterator[Image.Image]:
    """Opens an image under our pixel limit instead of Pillow's, which museum scans exceed.

    Pillow's limit is global, so it is lifted under a lock. A large image keeps the lock until it has been
    read, which also stops two of them from being in memory at once.
    """
    if not stream.read(1):
        raise ImageReadError("the file is empty")
    with _PILLOW_LIMIT_LOCK:
        pillow_limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS
        try:
            image = Image.open(stream, formats=FORMATS)
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if image.width * image.height > _LARGE_PIXELS:
                with closing(image):
                    yield image
                return
        except Image.DecompressionBombError as error:
            raise ImageReadError(f"larger than the limit of {MAX_PIXELS / 1e6:g} megapixels") from error
        finally:
            Image.MAX_IMAGE_PIXELS = pillow_limit
    yield image


def _as_shown(image: Image.Image, min_side: int | None) -> Image.Image:
    image.load()
    shown = _to_srgb(_shrink(image, min_side), image.info.get("icc_profile"))
    shown.info = {}  # The profile and the orientation are spent: reading the result again must not repeat them.
    turn = _exif_turn(image)
    return shown if turn is None else shown.transpose(turn)


def _shrink(image: Image.Image, min_side: int | None) -> Image.Image:
    """Flattens and reduces a band at a time, so that a huge scan is never copied whole."""
    factor = max(1, min(image.size) // min_side) if min_side else 1
    if image.mode == "RGB" and not image.has_transparency_data:
        return image.reduce(factor)
    rows = factor * max(1, _BAND_PIXELS // (image.width * factor))
    white = _white_level(image)
    bands = [
        _flatten(image.crop((0, top, image.width, min(top + rows, image.height))), white).reduce(factor)
        for top in range(0, image.height, rows)
    ]
    shrunk = Image.new(bands[0].mode, (bands[0].width, math.ceil(image.height / factor)))
    for index, band in enumerate(bands):
        shrunk.paste(band, (0, index * rows // factor))
    return shrunk


def _white_level(image: Image.Image) -> int | None:
    """The value of white in a grey image that is deeper than 8 bits."""
    if image.mode.startswith("I;16"):
        return 2**16 - 1
    if image.mode in ("I", "F"):  # These modes do not state their range.
        brightest = np.max(image.getextrema())
        return next((level for level in (1, 2**8 - 1, 2**16 - 1) if brightest <= level * 1.1), 2**31 - 1)
    return None


def _flatten(image: Image.Image, white: int | None) -> Image.Image:
    """Returns an opaque 8-bit image, in the grey, RGB or CMYK space that its profile describes."""
    if white:
        return Image.fromarray((np.asarray(image, np.float32) * (255 / white)).round().clip(0, 255).astype(np.uint8))
    mode = "CMYK" if image.mode == "CMYK" else "L" if image.mode in ("1", "L", "LA") else "RGB"
    if not image.has_transparency_data:
        return image.convert(mode)
    layer = image.convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), layer).convert(mode)


def _to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if profile:
        with suppress(ImageCms.PyCMSError):  # Viewers ignore a profile that is damaged or for another colour space.
            image = ImageCms.profileToProfile(image, io.BytesIO(profile), _SRGB, outputMode="RGB") or image
    return image if image.mode == "RGB" else image.convert("RGB")


def _exif_turn(image: Image.Image) -> Image.Transpose | None:
    with suppress(Exception):  # A broken EXIF block does no harm to the pixels.
        return _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    return None
