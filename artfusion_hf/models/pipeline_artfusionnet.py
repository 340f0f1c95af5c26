"""The image-classification pipeline, reading files as the model was trained to see them."""

from typing import Any

from transformers import BatchFeature, ImageClassificationPipeline

from .heads import all_heads, head_scores, ranked


class ArtFusionNetPipeline(ImageClassificationPipeline):
    """`label="genre"` asks for another of the model's outputs than the first."""

    def _sanitize_parameters(self, label: str | None = None, **kwargs: Any) -> tuple[dict[str, Any], ...]:
        preprocess, forward, postprocess = super()._sanitize_parameters(**kwargs)
        if label is not None:
            heads = {head.name.casefold(): head for head in all_heads(self.model.config)}
            if label.casefold() not in heads:
                raise ValueError(f"This model has no output {label!r}. Choose from: {', '.join(heads)}.")
            postprocess["head"] = heads[label.casefold()]
        return preprocess, forward, postprocess

    def preprocess(self, image: Any, timeout: float | None = None) -> BatchFeature:
        # The stock pipeline opens the file itself, and loses colour profiles and 16-bit greys on the way.
        return self.image_processor(image, return_tensors="pt", timeout=timeout).to(self.dtype)

    def _forward(self, model_inputs: BatchFeature) -> dict[str, Any]:
        return {"all_logits": self.model(**model_inputs).all_logits}

    def postprocess(self, model_outputs: dict[str, Any], head: Any = None, **kwargs: Any) -> list[dict[str, Any]]:
        all_logits, config = model_outputs["all_logits"], self.model.config
        if head is None:
            return super().postprocess({"logits": all_logits[:, : config.num_labels]}, **kwargs)
        return ranked(head, head_scores(config, all_logits)[head.name][0], kwargs.get("top_k", 5))
