"""What both models share: how weights start, and saving a folder that loads where this package is not installed."""

import os
from pathlib import Path
from typing import Any

from torch import nn
from transformers import PreTrainedModel
from transformers.dynamic_module_utils import custom_object_save

from .handler import EndpointHandler  # noqa: F401 (being imported here is what gets it saved)
from .hub_files import write_hub_files


class StandaloneModel(PreTrainedModel):
    main_input_name = "pixel_values"
    accepts_loss_kwargs = False
    _supports_sdpa = True

    def _init_weights(self, module: nn.Module) -> None:
        for method in ("reset_parameters", "_reset_parameters", "init_non_persistent_buffers"):
            if hasattr(module, method):
                getattr(module, method)()

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> None:
        """Also writes the code, a processor, and what an Inference Endpoint needs."""
        references = {name: _reference(cls) for name, cls in self._remote_classes().items()}
        pipeline = {"impl": references.pop("pipeline"), "pt": ["AutoModelForImageClassification"]}
        self.config.auto_map, self.config.custom_pipelines = references, {"image-classification": pipeline}
        super().save_pretrained(save_directory, *args, **kwargs)
        if self.should_save_on_this_rank(kwargs.get("is_main_process", True)):
            custom_object_save(self, save_directory)
            self._save_processor(save_directory)
            write_hub_files(Path(save_directory))

    def _remote_classes(self) -> dict[str, type]:
        """Our class for each Auto class, and for `pipeline`."""
        raise NotImplementedError

    def _save_processor(self, folder: str | os.PathLike[str]) -> None:
        raise NotImplementedError


def _reference(cls: type) -> str:
    return f"{cls.__module__.rpartition('.')[2]}.{cls.__name__}"
