"""A model card, filled in from the run that made the model."""

import re
from typing import Any

from huggingface_hub import EvalResult, ModelCard, ModelCardData
from jinja2 import Environment, PackageLoader, StrictUndefined

from ..auto import ArtFusionNetConfig
from ..evaluation.report import MEASURES


def model_card(
    config: ArtFusionNetConfig, run: dict[str, Any], metrics: dict[str, Any], built_in_terms: str | None = None
) -> ModelCard:
    """`built_in_terms` credits the data of a model that ships in the package, and says how it may be used."""
    backbones = [f"timm/{config.cnn_name}"] if config.use_cnn else []
    if config.has_encoder and config.encoder_name:
        backbones.append(config.encoder_name)
    if not run["pretrained"]:
        backbones = []
    results = [
        EvalResult(
            task_type="image-classification",
            dataset_type=run["data"],
            dataset_name=run["data"],
            dataset_split=metrics["split"],
            metric_type=name,
            metric_value=round(metrics[name], 4),
        )
        for name in ("accuracy", "macro_f1", "top3_accuracy")
    ]
    metadata = ModelCardData(
        model_name=run["model"],
        library_name="transformers",
        pipeline_tag="image-classification",
        tags=["art", "artfusionnet"],
        base_model=backbones or None,
        license="other" if built_in_terms else None,
        eval_results=results,
    )
    environment = Environment(
        loader=PackageLoader(__package__, "."), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters["text"] = _as_text
    body = environment.get_template("card.md.jinja").render(
        config=config, run=run, metrics=metrics, measures=MEASURES, backbones=backbones, terms=built_in_terms
    )
    return ModelCard(f"---\n{metadata.to_yaml()}\n---\n\n{body}")


def _as_text(value: str) -> str:
    """Users' words must not become markup. An underscore inside a word is not emphasis, and can stay."""
    return re.sub(r"[\\`*\[\]<>|#&!~$]|\b_|_\b", r"\\\g<0>", " ".join(value.split()))
