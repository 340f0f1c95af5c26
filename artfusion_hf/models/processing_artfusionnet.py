"""From pictures and catalogue texts, either of which may be missing, to the text-image model's inputs."""

import html
import os
import unicodedata
from pathlib import Path
from typing import Any, Self

import numpy as np
from transformers import AutoTokenizer, BatchFeature, ProcessorMixin

from .configuration_multimodal import ArtFusionNetMultimodalConfig
from .hub_files import is_local
from .image_processing_artfusionnet import ArtFusionNetImageProcessor
from .pretrained_backbones import fetching
from .text_limits import text_fault


class ArtFusionNetProcessor(ProcessorMixin):
    """Gives `pixel_values` with `has_image`, and `input_ids` with an `attention_mask` that is empty for no text."""

    def __init__(self, image_processor: Any, tokenizer: Any) -> None:
        super().__init__(image_processor, tokenizer)
        self.auto_map = {"AutoProcessor": f"processing_artfusionnet.{ArtFusionNetProcessor.__name__}"}

    @classmethod
    def from_config(cls, config: ArtFusionNetMultimodalConfig) -> Self:
        """The tokenizer is that of the folder that the model came from or, for a new model, its text encoder's."""
        name, revision = config.name_or_path, getattr(config, "_commit_hash", None)
        if not name or (is_local(name) and not Path(name, "tokenizer_config.json").exists()):  # New, or built in.
            name, revision = config.text_encoder_name, config.text_encoder_revision
        with fetching(str(name)):
            tokenizer = AutoTokenizer.from_pretrained(
                name, revision=revision, config=config.text_encoder_config, trust_remote_code=False
            )
        return cls(ArtFusionNetImageProcessor.from_config(config.image_config), tokenizer)

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: Any) -> list[str]:
        self.image_processor.save_pretrained(save_directory)  # For `AutoImageProcessor`, and the image branch alone.
        return super().save_pretrained(save_directory, **kwargs)

    def __call__(
        self, images: Any = None, text: Any = None, return_tensors: str | None = None, timeout: float | None = None
    ) -> BatchFeature:
        """Takes one image and one text, or lists of the same length with `None` for what a row lacks."""
        given = [values if isinstance(values, list | tuple) else [values] for values in (images, text)]
        images = [None] * len(given[1]) if images is None else given[0]
        texts = [None] * len(images) if text is None else given[1]
        if len(images) != len(texts):
            raise ValueError(f"There are {len(images)} images and {len(texts)} texts. Put None for what a row lacks.")
        tokens = list(map(self.tokenize, texts))
        has_image = np.array([image is not None for image in images])
        if not all(has or row for has, row in zip(has_image, tokens, strict=True)):
            raise ValueError("Each row needs an image, a text or both.")

        side = self.image_processor.image_size
        pixel_values = np.zeros((len(images), 3, side, side), np.float32)
        if pictures := [image for image in images if image is not None]:
            pixel_values[has_image] = self.image_processor(pictures, timeout=timeout)["pixel_values"]
        lengths = np.array(list(map(len, tokens)))
        mask = np.arange(max(1, lengths.max())) < lengths[:, None]
        input_ids = np.full(mask.shape, self.tokenizer.pad_token_id, np.int64)
        input_ids[mask] = [token for row in tokens for token in row]
        inputs = {"pixel_values": pixel_values, "has_image": has_image, "input_ids": input_ids}
        return BatchFeature(inputs | {"attention_mask": mask.astype(np.int64)}, tensor_type=return_tensors)

    def tokenize(self, text: str | None) -> list[int]:
        """The whole text's tokens, or none if it has no word that the tokenizer knows."""
        if text is None or text != text:  # pandas leaves NaN in an empty cell.
            return []
        if fault := text_fault(text):
            raise ValueError(f"This row cannot be read: {fault}.")
        text = unicodedata.normalize("NFC", html.unescape(text)).encode(errors="replace").decode()
        tokens = self.tokenizer(text, truncation=False, verbose=False)["input_ids"]
        known = self.tokenizer.decode(tokens[:256], skip_special_tokens=True)
        return tokens if any(map(str.isalnum, known)) or len(tokens) > 256 else []
