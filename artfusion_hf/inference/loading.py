"""Opens a model by built-in name, folder or Hub id. No code from the model's folder is run."""

import copy
import json
import os
import re
from pathlib import Path
from typing import Any, get_args

from huggingface_hub import snapshot_download
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn
from torch.overrides import TorchFunctionMode

from ..auto import (
    ArtFusionNetForImageClassification,
    ArtFusionNetForMultimodalClassification,
    ArtFusionNetImageProcessor,
    ArtFusionNetProcessor,
)
from ..errors import UserError
from ..models.failures import first_line
from ..models.pretrained_backbones import BackboneUnavailableError
from .pipelines import TunedMultimodalPipeline, TunedPipeline
from .runtime import Runtime, best_device
from .text_reader import TextReader
from .trained_state import load_trained_state

BUILT_IN = Path(__file__).parent.parent / "built_in"
TRAINED_WEIGHTS = "trained.safetensors"

ModelName = str | os.PathLike[str]
Classifier = ArtFusionNetForImageClassification | ArtFusionNetForMultimodalClassification
_CLASSES = {cls.config_class.model_type: cls for cls in get_args(Classifier)}


class _WithoutRandomStart(TorchFunctionMode):
    """timm draws random weights before it loads the real ones, which takes longer than the loading."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(function, "__name__", "") in ("uniform_", "kaiming_uniform_", "erfinv_"):
            return args[0] if args else kwargs["tensor"]
        return function(*args, **kwargs or {})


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
            raise UserError(f"{unknown} that can be reached: {first_line(error)}") from error
    return folder


def load_model(model: ModelName = "base") -> Classifier:
    """Returns the whole model in evaluation mode. A built-in model fetches its backbones on first use."""
    folder = model_folder(model)
    try:
        model_type = json.loads((folder / "config.json").read_bytes()).get("model_type")
        if model_type not in _CLASSES:
            raise ValueError(f"it is a {model_type} model, not an ArtFusionNet")
        config = _CLASSES[model_type].config_class.from_pretrained(folder)
        if folder.parent == BUILT_IN and (folder / TRAINED_WEIGHTS).exists():
            with _WithoutRandomStart():
                network = _CLASSES[model_type].from_backbones(config)
            load_trained_state(network, load_file(folder / TRAINED_WEIGHTS))
            return network.eval()
        network, report = _CLASSES[model_type].from_pretrained(
            folder, config=config, use_safetensors=True, output_loading_info=True
        )
        if report["missing_keys"]:
            raise ValueError(f"its weights lack {min(report['missing_keys'])}")
    except BackboneUnavailableError:
        raise
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise UserError(f"Cannot open the model {model}: {error}") from error
    return network


def image_branch(network: Classifier) -> ArtFusionNetForImageClassification:
    return network.image_model if isinstance(network, ArtFusionNetForMultimodalClassification) else network


def load_runtime(model: ModelName = "base") -> tuple[Runtime, TextReader | None]:
    """The reader is there if the model reads text."""
    folder = model_folder(model)
    whole = load_model(folder).to(best_device())
    network = image_branch(whole)
    runtime = Runtime(network, ArtFusionNetImageProcessor.from_pretrained(folder))
    # The runtime has its own backbones. Copying the rest lets go of the mapped weights, to make room for large scans.
    runtime.model = copy.deepcopy(network, {id(network.artfusionnet.backbones): nn.Identity()})
    return runtime, None if network is whole else TextReader(whole, ArtFusionNetProcessor.from_config(whole.config))


def pipeline(model: ModelName = "base", **kwargs: Any) -> TunedPipeline | TunedMultimodalPipeline:
    """An image-classification pipeline. `kwargs`, such as `device`, `batch_size` and `top_k`, go to transformers."""
    folder = model_folder(model)
    network = load_model(folder)
    if network is not image_branch(network):
        both = ArtFusionNetProcessor.from_config(network.config)
        return TunedMultimodalPipeline(network, processor=both, task="image-classification", **kwargs)
    processor = ArtFusionNetImageProcessor.from_pretrained(folder)
    return TunedPipeline(network, image_processor=processor, task="image-classification", **kwargs)
