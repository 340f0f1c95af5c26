"""Times `artfusion audit`, which loads a corpus, on made-up corpora of several sizes, and reads a huge scan."""

import argparse
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from artfusion_hf.example import draw_example

COPY_EVERY = 100
TINY_RECIPE = "{preset: fast, pretrained: false, epochs: 1, model: {cnn_name: test_resnet, image_size: 32}}"


def make_corpus(root: Path, count: int) -> None:
    """Distinct 224-pixel JPEGs in 20 classes, 25 an artist. Every hundredth is a small, trimmed copy of the last."""
    random = np.random.default_rng(0)
    for index in range(count):
        if index % COPY_EVERY != 1:
            colours = random.integers(256, size=(8, 8, 3), dtype=np.uint8)
            picture = Image.fromarray(colours).resize((224, 224), Image.Resampling.BICUBIC)
        else:
            picture = picture.resize((120, 120), box=(2, 2, 222, 222))
        folder = root / f"style_{index // 25 % 20}"
        folder.mkdir(exist_ok=True)
        picture.save(folder / f"artist-{index // 25}_work-{index}.jpg")


def measure(*arguments: str) -> tuple[str, str]:
    """Runs the command in a process of its own, and returns its output and what it cost."""
    started = time.monotonic()
    command = [sys.executable, "-m", "artfusion_hf", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(arguments)} failed")
    return output, f"{time.monotonic() - started:.1f} s, {usage.ru_maxrss / 1e6:.2f} GB"


def measure_training(corpus: str) -> str:
    with TemporaryDirectory() as scratch:
        os.environ["HF_ASSETS_CACHE"] = scratch
        Path(scratch, "recipe.yaml").write_text(TINY_RECIPE)
        return measure("train", corpus, "--recipe", f"{scratch}/recipe.yaml", "--output", f"{scratch}/model")[1]


def make_scan(path: Path, megapixels: int) -> None:
    side = round((megapixels * 1e6) ** 0.5)
    draw_example().resize((side, side), Image.Resampling.NEAREST).save(path, compress_level=1, compression="tiff_lzw")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, nargs="*", default=[10_000, 100_000])
    parser.add_argument("--megapixels", type=int, nargs="*", default=[300])
    parser.add_argument("--train", action="store_true", help="also train a tiny model, to see how memory grows")
    arguments = parser.parse_args()
    for count in arguments.images:
        with TemporaryDirectory() as root:
            make_corpus(Path(root), count)
            output, cost = measure("audit", root, "--format", "json")
            if arguments.train:
                print(f"train, {count:,} images: {measure_training(root)}", flush=True)
        found = len(json.loads(output)["duplicates"])
        print(f"audit, {count:,} images: {cost}; found {found} of {count // COPY_EVERY} copies", flush=True)
    for megapixels, suffix in product(arguments.megapixels, ("jpg", "tif", "png")):
        with TemporaryDirectory() as root, ProcessPoolExecutor(1) as elsewhere:
            # A child's peak memory starts from its parent's, so this process must stay small.
            elsewhere.submit(make_scan, Path(root, f"scan.{suffix}"), megapixels).result()
            print(f"predict, {megapixels} megapixels, {suffix}: {measure('predict', root)[1]}", flush=True)


if __name__ == "__main__":
    main()
