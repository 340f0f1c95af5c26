"""A model card, filled in from the run that made the model."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import EvalResult, ModelCard, ModelCardData
from jinja2 import Environment, PackageLoader, StrictUndefined
from transformers import PreTrainedConfig

from ..evaluation.plots import confusion_picture
from ..evaluation.report import MEASURES
from ..models.hub_files import is_local
from .terms import research_only_credits

CARD_FILE = "README.md"
CONFUSION_FILE = "confusion_matrix.png"
PLACEHOLDER = "path/or/repository"


def write_card(
    file: Path, config: PreTrainedConfig, run: dict[str, Any] | None, metrics: dict[str, Any] | None, built_in: str = ""
) -> None:
    """Puts the confusion matrix beside the card. Without a run and its metrics, the card says what the config does."""
    image_config = getattr(config, "image_config", config)
    picture = f"{built_in}_{CONFUSION_FILE}" if built_in else CONFUSION_FILE
    run = run if metrics else None
    backbones = _backbones(config) if run and run["pretrained"] else []
    credits = research_only_credits(*_corpora(run)) if run else []
    metadata = ModelCardData(
        library_name="transformers",
        pipeline_tag="image-classification",
        tags=["art", "artfusionnet"],
        base_model=backbones or None,
        license="other",
        license_name="non-commercial-research" if credits else None,
        **_results(run, metrics) if run and metrics else {},
    )
    environment = Environment(
        loader=PackageLoader(__package__, "."), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters["text"] = _as_text
    body = environment.get_template("card.md.jinja").render(
        config=image_config,
        text_columns=getattr(config, "text_columns", None),
        run=run,
        metrics=metrics,
        measures=MEASURES,
        backbones=backbones,
        credits=credits,
        built_in=built_in,
        picture=picture,
        placeholder=PLACEHOLDER,
    )
    ModelCard(f"---\n{metadata.to_yaml()}\n---\n\n{body}").save(file)
    if run and metrics:
        confusion_picture(np.array(metrics["confusion_matrix"]), list(metrics["per_class"]), file.with_name(picture))


def _corpora(run: dict[str, Any]) -> list[str]:
    """A student carries the terms of its teacher's data too."""
    distillation = run.get("distillation", {})
    return [run["data"], distillation.get("teacher_data", ""), *distillation.get("unlabelled", ())]


def _backbones(config: PreTrainedConfig) -> list[str]:
    image = getattr(config, "image_config", config)
    names = (
        image.use_cnn and f"timm/{image.cnn_name}",
        image.has_encoder and image.encoder_name,
        getattr(config, "text_encoder_name", None),
    )
    return [name for name in names if name and "/" in name and not is_local(name)]


def _results(run: dict[str, Any], metrics: dict[str, Any]) -> dict[str, Any]:
    dataset = re.sub(r"[^\w./-]+", "-", run["data"].partition("@")[0], flags=re.ASCII).strip("-.") or "unnamed"
    scored = {"dataset_type": dataset, "dataset_name": run["data"], "dataset_split": metrics["split"]}
    results = [
        EvalResult(task_type="image-classification", **scored, metric_type=name, metric_value=round(metrics[name], 4))
        for name in ("accuracy", "macro_f1", "top3_accuracy")
    ]
    return {"model_name": run["model"], "datasets": [dataset], "eval_results": results}


def _as_text(value: str) -> str:
    """Users' words must not become markup. An underscore inside a word is not emphasis, and can stay."""
    return re.sub(r"[\\`*\[\]<>|#&!~$]|\b_|_\b", r"\\\g<0>", " ".join(value.split()))
