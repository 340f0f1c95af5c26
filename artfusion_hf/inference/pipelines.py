"""The pipelines, on the same fast path as the `predict` command."""

from collections.abc import Iterator, Sized
from contextlib import suppress
from functools import partial
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from transformers import BatchFeature

from ..models.image_sources import ImageReadError
from ..models.pipeline_artfusionnet import IMAGES_ONLY, ArtFusionNetPipeline
from ..models.pipeline_multimodal import ArtFusionNetMultimodalPipeline
from .runtime import Runtime, split_rows
from .text_reader import TextReader

Settings = dict[str, Any]


class TunedPipeline(ArtFusionNetPipeline):
    """A list, a generator or a dataset is decoded ahead of the model and run in batches, without being asked."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.runtime = Runtime(self.model, self.image_processor)
        self._batch_size: int = kwargs.get("batch_size") or self.runtime.batch_size

    def _forward(self, model_inputs: BatchFeature) -> dict[str, Any]:
        return self.runtime.outputs(self.runtime.features(model_inputs["pixel_values"]))

    def get_iterator(
        self, inputs: Any, num_workers: int, batch_size: int, reading: Settings, forward: Settings, ranking: Settings
    ) -> Iterator[Any]:
        def answers(squares: Tensor) -> list[Any]:
            outputs = self._forward({"pixel_values": self.runtime.pixel_values(squares)})
            return [self.postprocess(row, **ranking) for row in split_rows(outputs)]

        images, read = map(_without_text, _items(inputs)), partial(self.image_processor.square, **reading)
        for result in self.runtime.stream(lambda batch: batch.each(answers), images, [read], batch_size):
            if isinstance(result, ImageReadError):
                raise result
            yield result


class TunedMultimodalPipeline(ArtFusionNetMultimodalPipeline):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.runtime = Runtime(self.model.image_model, self.processor.image_processor)
        self.reader = TextReader(self.model, self.processor)

    def _forward(self, model_inputs: BatchFeature) -> dict[str, Any]:
        has_image, masks = model_inputs["has_image"].cpu(), model_inputs["attention_mask"].bool()
        tokens = [ids[mask].tolist() for ids, mask in zip(model_inputs["input_ids"], masks, strict=True)]
        text_logits = self.reader.token_logits(tokens)
        image_logits, margin = torch.full_like(text_logits, torch.nan), torch.full([len(tokens)], torch.nan)
        if has_image.any():
            seen = self.runtime.outputs(self.runtime.features(model_inputs["pixel_values"][has_image]))
            image_logits[has_image], margin[has_image] = seen["all_logits"], seen["artwork_margin"]
        return self.reader.decide(image_logits, text_logits) | {"artwork_margin": margin}

    def get_iterator(self, inputs: Any, num_workers: int, batch_size: int, *settings: Settings) -> Any:
        if not self.runtime.is_tuned:
            return super().get_iterator(inputs, num_workers, batch_size, *settings)
        return self.runtime.map(lambda row: self.run_single(row, *settings), _items(inputs))


def _items(inputs: Any) -> Iterator[Any]:
    for item in (inputs[index] for index in range(len(inputs))) if isinstance(inputs, Sized) else inputs:  # type: ignore[index]
        picture = item.get("image") if isinstance(item, dict) else item
        if isinstance(picture, Image.Image):
            with suppress(OSError):  # The reader names the fault.
                picture.load()  # The same picture may come twice, and two threads cannot both read its file.
        yield item


def _without_text(image: Any) -> Any:
    if isinstance(image, dict) and "text" in image:
        raise ValueError(IMAGES_ONLY)
    return image
