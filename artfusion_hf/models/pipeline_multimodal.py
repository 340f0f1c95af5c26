"""The image-classification pipeline of the text-image model."""

from collections.abc import Mapping
from typing import Any

from transformers import BatchFeature, Pipeline

from .heads import all_heads, find_head, head_scores, ranked_with_branches
from .trust import inputs_name, verdicts


class ArtFusionNetMultimodalPipeline(Pipeline):
    """Takes an image with `text=`, or rows such as `{"image": ..., "text": ...}` or `{"image": ..., "title": ...}`.

    Each result also has what each branch said, as `image_score` and `text_score`, and its share of the decision,
    as `image_weight` and `text_weight`. `details=True` adds `plausible` and `is_artwork`, as for images.
    """

    _load_processor = True
    _load_image_processor = _load_tokenizer = _load_feature_extractor = _load_video_processor = False

    def __call__(self, inputs: Any = None, text: str | list[str | None] | None = None, **kwargs: Any) -> Any:
        if isinstance(text, list):
            images = [None] * len(text) if inputs is None else inputs
            if not isinstance(images, list | tuple) or len(images) != len(text):
                raise ValueError("A list of texts needs a list of as many images.")
            inputs, text = [{"image": image, "text": words} for image, words in zip(images, text, strict=True)], None
        return super().__call__(inputs, text=text, **kwargs)

    def _sanitize_parameters(
        self, text: str | None = None, timeout: float | None = None, label: str | None = None, **kwargs: Any
    ) -> tuple[dict[str, Any], ...]:
        if unknown := set(kwargs) - {"top_k", "details"}:
            raise TypeError(f"This pipeline has no parameter {min(unknown)!r}.")
        given = {name: value for name, value in (("text", text), ("timeout", timeout)) if value is not None}
        return given, {}, kwargs | ({"head": find_head(self.model.config.image_config, label)} if label else {})

    def preprocess(self, row: Any, text: str | None = None, timeout: float | None = None) -> BatchFeature:
        if isinstance(row, Mapping) and "bytes" not in row:
            cells = {str(name).casefold(): value for name, value in row.items() if value == value}  # Not NaN.
            columns = ["text"] if "text" in cells else [name.casefold() for name in self.model.config.text_columns]
            if not {"image", *columns} & {str(name).casefold() for name in row}:
                raise ValueError(f"A row needs one of the keys image, text, {', '.join(columns)}.")
            lines = [*(cells.get(name) for name in columns), text]
            row, text = cells.get("image"), "\n".join(str(line) for line in lines if line is not None)
        return self.processor([row], [text], return_tensors="pt", timeout=timeout).to(self.dtype)

    def _forward(self, model_inputs: BatchFeature) -> dict[str, Any]:
        output = self.model(**model_inputs)
        return {name: output[name] for name in ("all_logits", "branch_logits", "branch_weights", "artwork_margin")}

    def postprocess(
        self, outputs: dict[str, Any], head: Any = None, top_k: int | None = 5, details: bool = False
    ) -> Any:
        config, margin = self.model.config.image_config, outputs.pop("artwork_margin", None)
        head = head or all_heads(config)[0]
        results = ranked_with_branches(config, head, top_k=top_k, **outputs)
        if not details:
            return results
        scores = head_scores(config, outputs["all_logits"])[head.name][0]
        return {
            "predictions": results,
            **verdicts(config, head, scores, margin, inputs_name(outputs["branch_weights"][0, 0])),
        }
