"""Opens a model by built-in name, folder or Hub id. No code from the model's folder is run."""

import copy
import json
import os
import re
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn
from transformers import BatchFeature

from ..auto import ArtFusionNetConfig, ArtFusionNetForImageClassification, ArtFusionNetImageProcessor
from ..errors import UserError
from ..models.pipeline_artfusionnet import ArtFusionNetPipeline
from ..models.pretrained_backbones import BackboneUnavailableError
from .runtime import Runtime, best_device
from .trained_state import load_trained_state

BUILT_IN = Path(__file__).parent.parent / "built_in"
TRAINED_WEIGHTS = "trained.safetensors"

ModelName = str | os.PathLike[str]


def model_folder(model: ModelName) -> Path:
    built_in = sorted(folder.name for folder in BUILT_IN.glob("*/"))
    if model in built_in:
        return BUILT_IN / str(model)
    folder = Path(model).expanduser()
    if not folder.exists():
        unknown = f"The model {model} is not a folder, a built-in model ({', '.join(built_in)}) or a Hub repository"
        if not isinstance(model, str) or not re.fullmatch(r"\w[\w.-]*/[\w.-]+", model):
            raise UserError(f"{unknown}.")
        try:
            folder = Path(snapshot_download(model, allow_patterns=["*.json", "*.safetensors", "splits.csv"]))
        except Exception as error:  # The client raises its own, HTTP and operating-system errors.
            raise UserError(f"{unknown} that can be reached: {str(error).strip().splitlines()[0]}") from error
    return folder


def load_model(model: ModelName = "base") -> ArtFusionNetForImageClassification:
    """Returns the whole model in evaluation mode. A built-in model fetches its backbones on first use."""
    folder = model_folder(model)
    try:
        model_type = json.loads((folder / "config.json").read_bytes()).get("model_type")
        if model_type != ArtFusionNetConfig.model_type:
            raise ValueError(f"it is a {model_type} model, not an ArtFusionNet")
        config = ArtFusionNetConfig.from_pretrained(folder)
        if folder.parent == BUILT_IN:
            network = ArtFusionNetForImageClassification.from_backbones(config)
            load_trained_state(network, load_file(folder / TRAINED_WEIGHTS))
            return network.eval()
        network, report = ArtFusionNetForImageClassification.from_pretrained(
            folder, config=config, use_safetensors=True, output_loading_info=True
        )
        if report["missing_keys"]:
            raise ValueError(f"its weights lack {min(report['missing_keys'])}")
    except BackboneUnavailableError:
        raise
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise UserError(f"Cannot open the model {model}: {error}") from error
    return network


def load_runtime(model: ModelName = "base") -> Runtime:
    network = load_model(model).to(best_device())
    runtime = Runtime(network, ArtFusionNetImageProcessor.from_pretrained(model_folder(model)))
    # The runtime has its own backbones. Copying the rest lets go of the mapped weights, to make room for large scans.
    runtime.model = copy.deepcopy(network, {id(network.artfusionnet.backbones): nn.Identity()})
    return runtime


class TunedPipeline(ArtFusionNetPipeline):
    """The pipeline, on the same fast path as the `predict` command."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.runtime = Runtime(self.model, self.image_processor)

    def _forward(self, model_inputs: BatchFeature) -> dict[str, Any]:
        return {"all_logits": self.runtime.logits(self.runtime.features(model_inputs["pixel_values"]))}


def pipeline(model: ModelName = "base", **kwargs: Any) -> TunedPipeline:
    """An image-classification pipeline. `kwargs`, such as `device`, `batch_size` and `top_k`, go to transformers."""
    network = load_model(model)
    processor = ArtFusionNetImageProcessor.from_pretrained(model_folder(model))
    return TunedPipeline(network, image_processor=processor, task="image-classification", **kwargs)
