"""Writes a model as ONNX, with all that it takes to label a file where there is no PyTorch."""

import logging
import os
import re
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ..auto import ArtFusionNetForImageClassification, ArtFusionNetImageProcessor
from ..errors import UserError, require_extra
from ..inference.loading import ModelName, image_branch, load_model, model_folder
from ..models import image_reading, image_sources
from ..models.heads import trained_heads
from ..models.projection import Standardize
from ..outputs import write_json

FORMAT_VERSION = 1
_MAX_PARAMETERS = 500 * 10**6  # One ONNX file holds 2 GB.
_READER = {
    "classify.py": Path(__file__).with_name("onnx_reader.py"),
    "image_reading.py": Path(image_reading.__file__),
    "image_sources.py": Path(image_sources.__file__),
}


def export_onnx(model: ModelName, folder: Path, int8: bool = False) -> Path:
    """Writes `model.onnx`, `labels.json` and the reader `classify.py` into `folder`, and returns the first."""
    require_extra("ONNX export", "onnxscript")
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # In case the exporter imports ONNX Runtime.
    import onnx

    from .onnx_int8 import quantise_layers, shrink_weights

    source = model_folder(model)
    whole = load_model(source)
    network, processor = image_branch(whole).float(), ArtFusionNetImageProcessor.from_pretrained(source)
    if network is not whole:
        raise UserError("ONNX export takes models that read images only.")
    if network.num_parameters() > _MAX_PARAMETERS:
        raise UserError(f"ONNX export takes models of up to {_MAX_PARAMETERS / 1e6:g} million parameters.")
    if int8:
        quantise_layers(network.artfusionnet.backbones)
    exported = _trace(network, processor.image_size)
    if int8:
        shrink_weights(exported.graph)
    onnx.save(exported, folder / "model.onnx")

    heads = [
        {"name": head.name, "classes": head.classes, "is_multi_label": head.is_multi_label, "start": head.span.start}
        for head in trained_heads(network.config)
        if head.span is not None
    ]
    preprocessing = {name: getattr(processor, name) for name in ("image_size", "jpeg_quality", "crop_to_square")}
    write_json(
        folder / "labels.json", {"format_version": FORMAT_VERSION, "heads": heads, "preprocessing": preprocessing}
    )
    processor.save_pretrained(folder)
    for name, path in _READER.items():
        code = re.sub(r"^from \.(\.models\.)?", "from ", path.read_text(encoding="utf-8"), flags=re.MULTILINE)
        (folder / name).write_text(code, encoding="utf-8")
    return folder / "model.onnx"


class _Outputs(nn.Module):
    def __init__(self, network: ArtFusionNetForImageClassification) -> None:
        super().__init__()
        self.network = network
        self.names = ["logits", "all_logits"] + ["artwork_margin"] * (network.artwork is not None)

    def forward(self, pixel_values: Tensor) -> list[Tensor]:
        output = self.network(pixel_values, return_dict=True)
        return [output[name].clone() for name in self.names]


def _trace(network: ArtFusionNetForImageClassification, side: int) -> Any:
    for module in network.modules():
        if isinstance(module, Standardize):
            vars(module)["scale"] = module.scale().clone  # ONNX has no median.
    outputs, example = _Outputs(network).eval(), torch.zeros(2, 3, side, side)
    for library in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(library).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # They are about the exporter's own insides.
        batch = {0: torch.export.Dim("batch")}
        names: dict[str, Any] = {"input_names": ["pixel_values"], "output_names": outputs.names}
        program: Any = torch.onnx.export(outputs, (example,), dynamic_shapes=[batch], verbose=False, **names)
    exported = program.model_proto
    graph = exported.graph
    for part in (graph, *graph.node, *graph.value_info, *graph.initializer, *graph.input, *graph.output):
        del part.metadata_props[:]  # Stack traces, with the paths of this machine.
    return exported
