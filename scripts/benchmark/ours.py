"""Each way of using this project, with nothing set."""

import csv
import json
import os
import runpy
import socket
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .job import Figures, Job, seconds

_COMMAND = (sys.executable, "-m", "artfusion_hf")


def named(job: Job, model: str) -> str:
    """A preset with no built-in weights has random ones, in the work folder."""
    return str(job.work / model) if (job.work / model).is_dir() else model


def cached_scores(runtime: Any, files: list[str]) -> Any:
    import pandas as pd

    from artfusion_hf.data.fingerprints import file_digest
    from artfusion_hf.training.feature_cache import FeatureCache

    cache, digests = FeatureCache(runtime), list(map(file_digest, files))
    cache.fill(runtime, pd.DataFrame({"image": files, "digest": digests}))
    return runtime.logits(cache.read(digests))[:, : runtime.model.config.num_labels].softmax(dim=1)


def pipeline(job: Job, model: str) -> Figures:
    import artfusion_hf

    classifier = artfusion_hf.pipeline(named(job, model))
    if job.accuracy:  # The feature cache holds the same bits, and spares a second pass.
        runtime = classifier.runtime
        names = runtime.model.config.id2label
        return job.measure(lambda files: [names[best] for best in cached_scores(runtime, files).argmax(dim=1).tolist()])
    return job.measure(lambda files: [answer[0]["label"] for answer in classifier(files)])


def predictor(job: Job, model: str, text: str | None = None) -> Figures:
    from artfusion_hf.inference.inputs import Input
    from artfusion_hf.inference.predictor import Predictor

    engine = Predictor(named(job, model))

    def classify(files: list[str]) -> list[str]:
        records = engine.predict([Input(file, file, text) for file in files], top_k=5)
        return [record["predictions"][0]["label"] for record in records]

    return job.measure(classify)


def command(job: Job, model: str) -> Figures:
    """Every figure includes starting the process."""

    def run(*files: str) -> None:
        arguments = ("predict", *files, "--model", named(job, model), "--format", "jsonl")
        subprocess.run([*_COMMAND, *arguments], check=True, stdout=subprocess.DEVNULL)

    scans = job.scans()
    return {
        "first_label_s": statistics.median(seconds(run, scan) for scan in scans[:3]),
        "scans_per_s": len(scans) / seconds(run, str(job.work / "scans")),
        "scans": len(scans),
        "help_s": min(seconds(subprocess.check_output, [*_COMMAND, "--help"]) for _ in range(3)),
    }


def many_files(job: Job, count: int) -> Figures:
    """For the memory that a long list takes. The model is tiny, so that it hides no growth."""
    files = job.part("train")[0]
    with TemporaryDirectory() as scratch:
        for number in range(count):
            Path(scratch, f"{number:06}.jpg").symlink_to(Path(files[number % len(files)]).resolve())
        arguments = ("predict", scratch, "--model", str(job.work / "tiny"), "--output", f"{scratch}/labels.csv")
        return {"thumbnails_per_s": count / seconds(subprocess.check_call, [*_COMMAND, *arguments])}


def space(job: Job) -> Figures:
    """Through HTTP, uploads included. Several files go to the page's batch tab."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen([*_COMMAND, "demo", "--port", str(port)], stdout=subprocess.DEVNULL) as server:
        try:
            from gradio_client import Client, handle_file

            while server.poll() is None and not _is_open(port):
                time.sleep(0.05)
            client = Client(f"http://127.0.0.1:{port}", verbose=False, analytics_enabled=False)

            def classify(files: list[str]) -> list[str]:
                if len(files) == 1:
                    return [client.predict(handle_file(files[0]), api_name="/classify")[0]["label"]]
                table, _ = client.predict(list(map(handle_file, files)), api_name="/classify_many")
                return [row["label"] for row in csv.DictReader(Path(table).read_text("utf-8-sig").splitlines())]

            return job.measure(classify)
        finally:
            server.terminate()


def _is_open(port: int) -> bool:
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


def onnx(job: Job, model: str) -> Figures:
    """The int8 export, through the reader that comes with it."""
    folder = job.work / f"{model}-onnx"
    sys.path.insert(0, str(folder))
    classifier = runpy.run_path(str(folder / "classify.py"))["Classifier"](folder)
    return job.measure(lambda files: [answer[0]["label"] for answer in classifier(files)])


def network_alone(job: Job, model: str) -> Figures:
    """From pixels that are already on the device to logits, as papers time a model."""
    import torch

    from artfusion_hf.inference.loading import load_runtime

    runtime, _ = load_runtime(named(job, model))

    def median_seconds(count: int) -> float:
        pixels = runtime.pixel_values(torch.randint(256, (count, 224, 224, 3), dtype=torch.uint8))
        return statistics.median(seconds(lambda: runtime.logits(runtime.features(pixels))) for _ in range(15))

    size = runtime.batch_size
    return {
        "latency_ms": 1000 * median_seconds(1),
        "images_per_s": size / median_seconds(size),
        "note": f"batch {size}",
    }


def training(job: Job) -> Figures:
    """The whole of `train`, with its report. The images that it found cached are charged at the rate of a sample."""
    import pandas as pd

    import artfusion_hf
    from artfusion_hf.data.fingerprints import file_digest
    from artfusion_hf.inference.loading import load_runtime
    from artfusion_hf.training.feature_cache import FeatureCache

    with TemporaryDirectory() as scratch:
        recipe, output = Path(scratch, "recipe.yaml"), Path(scratch, "model")
        recipe.write_text(os.environ.get("BENCHMARK_RECIPE", "{preset: base}"))
        taken = seconds(lambda: artfusion_hf.train(job.data / "wikiart27", output, recipe=recipe, label="style"))
        run, metrics = (json.loads((output / name).read_bytes()) for name in ("run.json", "metrics.json"))
        spared = sum(len(job.part(split)[0]) for split in ("train", "validation", "test")) - run["images_cached"]
        figures: Figures = {"accuracy": 100 * metrics["accuracy"], "training_s": taken, "note": "the whole run"}
        if spared > 0:
            runtime, files = load_runtime("base")[0], job.part("train")[0][:208]
            rows = pd.DataFrame({"image": files, "digest": map(file_digest, files)})
            figures["training_s"] += spared / len(files) * seconds(FeatureCache(runtime, output).fill, runtime, rows)
            figures["note"] = f"{taken:.0f} s from the cache; {spared:,} images' features scaled up from {len(files)}"
    return figures
