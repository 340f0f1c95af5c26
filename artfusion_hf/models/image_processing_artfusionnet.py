"""From any picture to `pixel_values`."""

from typing import Any, Self

import numpy as np
from PIL import Image
from transformers import BaseImageProcessor, BatchFeature
from transformers.image_transforms import to_pil_image
from transformers.image_utils import make_flat_list_of_images

from .configuration_artfusionnet import ArtFusionNetConfig
from .image_reading import ImageSource, read_square


class ArtFusionNetImageProcessor(BaseImageProcessor):
    """Reads paths, URLs, bytes, PIL images or arrays, and squeezes each whole picture into a square in [-1, 1].

    Args:
        image_size: The side of the square.
        jpeg_quality: Every square is compressed at this quality, or not at all if `None`. The backbones notice
            compression marks; giving all pictures the same ones makes a scan and its thumbnail look alike to them.
        crop_to_square: Takes the middle square instead of squeezing.
    """

    def __init__(
        self, image_size: int = 224, jpeg_quality: int | None = 75, crop_to_square: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.image_size = image_size
        self.jpeg_quality = jpeg_quality
        self.crop_to_square = crop_to_square
        self.size = {"height": image_size, "width": image_size}
        self.image_mean = self.image_std = [0.5, 0.5, 0.5]
        self.auto_map = {"AutoImageProcessor": f"image_processing_artfusionnet.{ArtFusionNetImageProcessor.__name__}"}

    @classmethod
    def from_config(cls, config: ArtFusionNetConfig) -> Self:
        return cls(config.image_size, config.jpeg_quality, config.crop_to_square)

    def preprocess(self, images: Any, return_tensors: str | None = None, timeout: float | None = None) -> BatchFeature:
        if not isinstance(images, list | tuple):
            images = [images] if isinstance(images, ImageSource | dict) else make_flat_list_of_images(images)
        pixels = np.stack([np.asarray(self.square(image, timeout)) for image in images])
        pixel_values = pixels.transpose(0, 3, 1, 2).astype(np.float32, order="C") / 127.5 - 1
        return BatchFeature({"pixel_values": pixel_values}, tensor_type=return_tensors)

    def square(self, image: Any, timeout: float | None = None) -> Image.Image:
        """The picture exactly as the model sees it."""
        if isinstance(image, dict):  # An undecoded image from `datasets`.
            image = image.get("bytes") or image["path"]
        if not isinstance(image, ImageSource):
            image = to_pil_image(image)
        return read_square(image, self.image_size, self.jpeg_quality, self.crop_to_square, timeout)
