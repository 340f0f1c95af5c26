"""The image-classification pipeline, reading files as the model was trained to see them."""

from typing import Any

from transformers import BatchFeature, ImageClassificationPipeline


class ArtFusionNetPipeline(ImageClassificationPipeline):
    def preprocess(self, image: Any, timeout: float | None = None) -> BatchFeature:
        # The stock pipeline opens the file itself, and loses colour profiles and 16-bit greys on the way.
        return self.image_processor(image, return_tensors="pt", timeout=timeout).to(self.dtype)

    def _forward(self, model_inputs: BatchFeature) -> dict[str, Any]:
        return {"logits": self.model(**model_inputs).logits}
