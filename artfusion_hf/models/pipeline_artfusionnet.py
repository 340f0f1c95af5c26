"""The image-classification pipeline, reading files as the model was trained to see them."""

from typing import Any

from transformers import BatchFeature, ImageClassificationPipeline

from .heads import find_head, head_scores, ranked

IMAGES_ONLY = "This model reads images only, so it cannot use text. Use one that was trained with --text."


class ArtFusionNetPipeline(ImageClassificationPipeline):
    """`label="genre"` asks for another of the model's outputs than the first."""

    def _sanitize_parameters(self, label: str | None = None, **kwargs: Any) -> tuple[dict[str, Any], ...]:
        if kwargs.pop("text", None) is not None:
            raise ValueError(IMAGES_ONLY)
        preprocess, forward, postprocess = super()._sanitize_parameters(**kwargs)
        if label is not None:
            postprocess["head"] = find_head(self.model.config, label)
        return preprocess, forward, postprocess

    def preprocess(self, image: Any, timeout: float | None = None) -> BatchFeature:
        if isinstance(image, dict) and "text" in image:
            raise ValueError(IMAGES_ONLY)
        # The stock pipeline opens the file itself, and loses colour profiles and 16-bit greys on the way.
        return self.image_processor(image, return_tensors="pt", timeout=timeout).to(self.dtype)

    def _forward(self, model_inputs: BatchFeature) -> dict[str, Any]:
        return {"all_logits": self.model(**model_inputs).all_logits}

    def postprocess(self, model_outputs: dict[str, Any], head: Any = None, **kwargs: Any) -> list[dict[str, Any]]:
        all_logits, config = model_outputs["all_logits"], self.model.config
        if head is None:
            return super().postprocess({"logits": all_logits[:, : config.num_labels]}, **kwargs)
        return ranked(head, head_scores(config, all_logits)[head.name][0], kwargs.get("top_k", 5))
