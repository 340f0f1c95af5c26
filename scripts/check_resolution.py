"""Compares a model's answers for full-size scans and for small copies of them."""

import argparse
import io
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import artfusion_hf
from artfusion_hf.data.files import Folder
from artfusion_hf.models.image_reading import read_image


def small_copies(path: str) -> dict[str, bytes]:
    scan = read_image(path)
    thumbnail = scan.copy()
    thumbnail.thumbnail((500, 500))
    square = scan.resize((224, 224), Image.Resampling.BILINEAR)
    return {
        "224 x 224, JPEG 75": encode(square, format="JPEG", quality=75),
        "224 x 224, PNG": encode(square, format="PNG"),
        "500 on the long side, JPEG 85": encode(thumbnail, format="JPEG", quality=85),
    }


def encode(image: Image.Image, **settings: Any) -> bytes:
    content = io.BytesIO()
    image.save(content, **settings)
    return content.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scans", type=Path)
    parser.add_argument("--model", default="base")
    parser.add_argument("--no-jpeg", action="store_true", help="turn off the processor's own compression")
    arguments = parser.parse_args()
    classify = artfusion_hf.pipeline(arguments.model)
    if arguments.no_jpeg:
        classify.image_processor.jpeg_quality = None

    def scores(image: str | bytes) -> np.ndarray:
        results = classify(image, top_k=classify.model.config.num_labels)
        return np.array([result["score"] for result in sorted(results, key=lambda result: result["label"])])

    folder = Folder(arguments.scans)
    paths = list(map(folder.path, folder.images))
    full = np.array(list(map(scores, paths)))
    copies = list(map(small_copies, paths))
    for kind in copies[0]:
        small = np.array([scores(copy[kind]) for copy in copies])
        same, moved = (full.argmax(1) == small.argmax(1)).sum(), np.abs(full - small).sum(1).mean() / 2
        print(f"{kind}: the same label for {same} of {len(paths)}; on average {moved:.1%} of the probability moves")


if __name__ == "__main__":
    main()
