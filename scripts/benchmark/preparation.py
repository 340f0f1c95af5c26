"""Makes the files and models that the rows use. What is already in the work folder is kept."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import timm
import torch
from PIL import Image
from safetensors.torch import save_file
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode
from transformers import SiglipConfig, SiglipForImageClassification, SiglipImageProcessor

from artfusion_hf import ArtFusionNetConfig, ArtFusionNetForImageClassification, ArtFusionNetImageProcessor, load_model
from artfusion_hf.data.fingerprints import file_digest
from artfusion_hf.inference.loading import BUILT_IN, load_runtime
from artfusion_hf.inference.runtime import Runtime
from artfusion_hf.training.feature_cache import FeatureCache
from artfusion_hf.workers import threaded_map

from .job import Figures, Job
from .ours import named
from .peers import import_openvino


def prepare(job: Job) -> Figures:
    """Returns each model's size. For a GPU the peers' last layers stay untrained, and nothing is exported."""
    labels = sorted(set(job.part("train")[1]))
    _write_scans(job, copies=20 if job.device == "cpu" else 100)
    for preset in ("fast", "paper"):
        shutil.rmtree(job.work / preset, ignore_errors=True)
        if not (BUILT_IN / preset).exists():
            config = ArtFusionNetConfig.from_preset(preset, id2label=dict(enumerate(labels)))
            ArtFusionNetForImageClassification(config).save_pretrained(job.work / preset)
    tiny = ArtFusionNetConfig(cnn_name="test_resnet", plain_cnn=True, image_size=32, id2label=dict(enumerate(labels)))
    ArtFusionNetForImageClassification(tiny).save_pretrained(job.work / "tiny")
    if not (job.work / "stock").exists():
        _write_stock(job, labels)
    if job.device == "cuda":
        return {}

    from artfusion_hf.hub.onnx_export import export_onnx

    stock = SiglipForImageClassification.from_pretrained(job.work / "stock")
    efficientnet = timm.create_model("efficientnet_b0.ra_in1k", pretrained=True, num_classes=len(labels)).eval()
    if not (job.work / "stock.xml").exists():
        openvino = import_openvino()
        exported = openvino.convert_model(stock, example_input=torch.zeros(2, 3, 224, 224), input=[-1, 3, 224, 224])
        openvino.save_model(exported, job.work / "stock.xml")
    if not (job.work / "efficientnet.safetensors").exists():
        plain = ArtFusionNetForImageClassification.from_backbones(ArtFusionNetConfig(plain_cnn=True))
        _fit_probe(
            job, efficientnet.classifier, Runtime(plain, ArtFusionNetImageProcessor()), lambda rows: rows["pooled"]
        )
        save_file(efficientnet.state_dict(), job.work / "efficientnet.safetensors")
    if not (job.work / "base-onnx" / "classify.py").exists():
        (job.work / "base-onnx").mkdir(exist_ok=True)
        export_onnx("base", job.work / "base-onnx", int8=True)
    ours = {name: load_model(named(job, name)) for name in ("base", "fast", "paper")}
    for name in ours:
        load_runtime(named(job, name))  # First labels are timed from a warm disk, with the plan cached.
    return {name: _size(network) for name, network in (ours | {"stock": stock, "timm": efficientnet}).items()}


def _write_scans(job: Job, copies: int) -> None:
    """Each copy of a scan is trimmed differently, and saved at the quality of the original."""
    originals = sorted((job.data / "scans").iterdir())
    (job.work / "scans").mkdir(parents=True, exist_ok=True)

    def write(original: Path) -> None:
        scan: Any = Image.open(original)
        for number in range(copies):
            if not (path := job.work / "scans" / f"{number:03}-{original.name}").exists():
                left, top = 16 * (number % 2), 16 * (number // 2 % 2)  # Whole blocks, which compress as they did.
                trimmed = scan.crop((left, top, scan.width - number // 4 % 5, scan.height - number // 20))
                trimmed.save(path, qtables=scan.quantization)

    list(threaded_map(write, originals))


def _write_stock(job: Job, labels: list[str]) -> None:
    encoder = load_model("base").artfusionnet.backbones.encoder
    names = {"id2label": dict(enumerate(labels)), "label2id": {label: index for index, label in enumerate(labels)}}
    stock = SiglipForImageClassification(SiglipConfig(vision_config=encoder.config.to_dict(), **names))
    stock.vision_model.load_state_dict(encoder.state_dict())
    if job.device == "cpu":
        # The stock class reads the mean of the last layer's normalised tokens, which `base` caches too.
        norm, width = encoder.post_layernorm.requires_grad_(False), encoder.config.hidden_size
        runtime, _ = load_runtime("base")
        _fit_probe(job, stock.classifier, runtime, lambda rows: rows["depth_2"][:, :width] * norm.weight + norm.bias)
    stock.save_pretrained(job.work / "stock")
    SiglipImageProcessor(resample=Image.Resampling.BILINEAR).save_pretrained(job.work / "stock")


def _fit_probe(job: Job, layer: Any, runtime: Runtime, choose: Any) -> None:
    """A softmax regression on standardised features, with its penalty chosen on validation."""
    from sklearn.linear_model import LogisticRegression

    cache, parts = FeatureCache(runtime), []
    for files, styles in map(job.part, ("train", "validation")):
        digests = list(map(file_digest, files))
        cache.fill(runtime, pd.DataFrame({"image": files, "digest": digests}))
        parts.append((np.concatenate([choose(cache.read([digest])).float() for digest in digests]), styles))
    mean, deviation = parts[0][0].mean(axis=0), parts[0][0].std(axis=0) + 1e-6
    train, validation = (((features - mean) / deviation, styles) for features, styles in parts)
    probes = (LogisticRegression(C=inverse, max_iter=300).fit(*train) for inverse in (3e-4, 1e-3, 3e-3, 1e-2))
    probe = max(probes, key=lambda probe: probe.score(*validation))
    weight = probe.coef_ / deviation
    layer.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(probe.intercept_ - weight @ mean)})


def _size(network: nn.Module) -> Figures:
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:  # Fused attention goes uncounted.
        network(torch.zeros(1, 3, 224, 224))
    return {
        "parameters_m": sum(map(torch.numel, network.parameters())) / 1e6,
        "gflops": counter.get_total_flops() / 1e9,
    }
