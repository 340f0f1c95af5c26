"""The image-classification pipeline, reading files as the model was trained to see them."""

from typing import Any

from transformers import BatchFeature, ImageClassificationPipeline

from .heads import find_head, head_scores, ranked, trained_heads
from .trust import verdicts

IMAGES_ONLY = "This model reads images only, so it cannot use text. Use one that was trained with --text."


class ArtFusionNetPipeline(ImageClassificationPipeline):
    """`label="genre"` asks for another of the model's outputs than the first.

    With `details=True` a result is `{"predictions": [...], "plausible": [...], "is_artwork": ...}`.
    """

    def _sanitize_parameters(
        self, label: str | None = None, details: bool | None = None, **kwargs: Any
    ) -> tuple[dict[str, Any], ...]:
        if kwargs.pop("text", None) is not None:
            raise ValueError(IMAGES_ONLY)
        preprocess, forward, postprocess = super()._sanitize_parameters(**kwargs)
        if label is not None:
            postprocess["head"] = find_head(self.model.config, label)
        if details is not None:
            postprocess["details"] = details
        return preprocess, forward, postprocess

    def preprocess(self, image: Any, timeout: float | None = None) -> BatchFeature:
        if isinstance(image, dict) and "text" in image:
            raise ValueError(IMAGES_ONLY)
        # The stock pipeline opens the file itself, and loses colour profiles and 16-bit greys on the way.
        return self.image_processor(image, return_tensors="pt", timeout=timeout).to(self.dtype)

    def _forward(self, model_inputs: BatchFeature) -> dict[str, Any]:
        output = self.model(**model_inputs)
        return {name: output[name] for name in ("all_logits", "artwork_margin") if name in output}

    def postprocess(self, outputs: dict[str, Any], head: Any = None, details: bool = False, **kwargs: Any) -> Any:
        all_logits, config = outputs["all_logits"], self.model.config
        if head is None and not details:
            return super().postprocess({"logits": all_logits[:, : config.num_labels]}, **kwargs)
        head = head or trained_heads(config)[0]
        scores = head_scores(config, all_logits)[head.name][0]
        results = ranked(head, scores, kwargs.get("top_k", 5))
        if not details:
            return results
        return {"predictions": results, **verdicts(config, head, scores, outputs.get("artwork_margin"))}
