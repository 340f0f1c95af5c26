"""What people use today, each as its own documentation shows."""

import sys
import time
from functools import partial
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any

from .job import Figures, Job


def stock_pipeline(job: Job) -> Figures:
    from transformers import pipeline

    classifier = pipeline("image-classification", model=str(job.work / "stock"), device=job.device)

    def classify(files: list[str], **settings: int) -> list[str]:
        return [answer[0]["label"] for answer in classifier(files, **settings)]

    sizes = (1, 4, 16) if job.device == "cpu" else (32,)
    return job.measure(classify, {f"batch {size}": partial(classify, batch_size=size) for size in sizes})


def stock_pipeline_tuned(job: Job) -> Figures:
    """With every option that the pipeline has for a GPU."""
    from transformers import pipeline

    classifier = pipeline("image-classification", model=str(job.work / "stock"), device=job.device, dtype="bfloat16")

    def classify(files: list[str]) -> list[str]:
        settings = {"batch_size": 16, "num_workers": 16} if len(files) > 1 else {}
        return [answer[0]["label"] for answer in classifier(files, **settings)]

    return job.measure(classify) | {"note": "bfloat16, batch 16, 16 workers"}


def import_openvino() -> ModuleType:
    """OpenVINO reports its own import to Google Analytics, unless its telemetry package seems to be missing."""
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    return openvino


def stock_openvino(job: Job) -> Figures:
    """The stock classifier, exported, behind its own image processor. OpenVINO chooses bfloat16 where there is any."""
    from transformers import AutoConfig, AutoImageProcessor
    from transformers.image_utils import load_image

    network = import_openvino().Core().compile_model(job.work / "stock.xml", "CPU")
    processor = AutoImageProcessor.from_pretrained(job.work / "stock")
    labels = AutoConfig.from_pretrained(job.work / "stock").id2label

    def classify(files: list[str], size: int = 1) -> list[str]:
        batches = (list(map(load_image, files[start : start + size])) for start in range(0, len(files), size))
        logits = (network(processor(batch, return_tensors="np")["pixel_values"])[0] for batch in batches)
        return [labels[index] for batch in logits for index in batch.argmax(axis=1)]

    return job.measure(classify, {f"batch {size}": partial(classify, size=size) for size in (1, 4, 16)})


def timm_efficientnet(job: Job) -> Figures:
    import timm
    import torch
    from PIL import Image

    labels = sorted(set(job.part("train")[1]))
    weights = str(job.work / "efficientnet.safetensors")
    network = timm.create_model("efficientnet_b0.ra_in1k", num_classes=len(labels), checkpoint_path=weights).eval()
    whole = {"crop_pct": 1.0, "crop_mode": "squash"}  # As its probe was trained.
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network) | whole)

    @torch.inference_mode()
    def classify(files: list[str], size: int = 1) -> list[str]:
        batches = (files[start : start + size] for start in range(0, len(files), size))
        pixels = (torch.stack([transform(Image.open(file).convert("RGB")) for file in batch]) for batch in batches)
        return [labels[index] for batch in pixels for index in network(batch).argmax(dim=1)]

    return job.measure(classify, {f"batch {size}": partial(classify, size=size) for size in (1, 4, 16)})


def stock_fine_tune(job: Job) -> Figures:
    """Trainer's default three epochs on SigLIP 2's ViT-B. On a CPU a few steps are timed, and scaled up."""
    import torch
    from transformers import (
        AutoImageProcessor,
        AutoModelForImageClassification,
        Trainer,
        TrainerCallback,
        TrainingArguments,
    )
    from transformers.image_utils import load_image

    network = AutoModelForImageClassification.from_pretrained(job.work / "stock")
    network.classifier.reset_parameters()
    processor = AutoImageProcessor.from_pretrained(job.work / "stock")

    def collate(rows: list[tuple[str, str]]) -> dict[str, Any]:
        labels = torch.tensor([network.config.label2id[style] for _, style in rows])
        return {**processor([load_image(file) for file, _ in rows], return_tensors="pt"), "labels": labels}

    train, test = (list(zip(*job.part(split), strict=True)) for split in ("train", "test"))
    on_gpu = {"per_device_train_batch_size": 32, "bf16": True, "dataloader_num_workers": 8}
    with TemporaryDirectory() as scratch:
        settings = on_gpu if job.device == "cuda" else {"max_steps": 4, "use_cpu": True}
        arguments = TrainingArguments(scratch, remove_unused_columns=False, save_strategy="no", **settings)
        trainer = Trainer(network, arguments, collate, train)
        clock, ends = TrainerCallback(), []
        clock.on_step_end = lambda *_, **__: ends.append(time.perf_counter())
        trainer.add_callback(clock)
        steps = trainer.train().global_step - 1  # The first also makes the optimiser's state.
        rate = steps * arguments.per_device_train_batch_size / (ends[-1] - ends[0])
        figures: Figures = {"images_per_s": rate, "training_s": 3 * len(train) / rate}
        if job.device != "cuda":
            return figures | {"note": f"float32; scaled up from {steps} steps"}
        output = trainer.predict(test)
    right = output.predictions.argmax(axis=1) == output.label_ids
    return figures | {"accuracy": 100 * right.mean(), "note": "bfloat16, batch 32, 8 workers; the whole run"}
