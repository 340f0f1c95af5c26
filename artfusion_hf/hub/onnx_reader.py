"""Labels paintings with the ONNX model in this folder: `python classify.py painting.jpg ...`.

It needs only `pip install onnxruntime numpy pillow pillow-heif`.
"""

import json
import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from ..models.image_reading import ImageSource, read_square
from ..models.image_sources import ImageReadError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Or ONNX Runtime reports to Microsoft, from the moment that it is imported.
import onnxruntime

Answer = list[dict[str, Any]]


class Classifier:
    def __init__(self, folder: str | os.PathLike[str] = Path(__file__).parent) -> None:
        self.settings = json.loads(Path(folder, "labels.json").read_bytes())
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # Decoding needs the cores too.
        self.session = onnxruntime.InferenceSession(Path(folder, "model.onnx"), options)

    def __call__(self, images: Sequence[ImageSource], top_k: int = 5, label: str | None = None) -> list[Answer]:
        """The best labels of each image. `label` names another of the model's outputs than the first."""
        heads = {head["name"]: head for head in self.settings["heads"]}
        head = heads[label or next(iter(heads))]
        with ThreadPoolExecutor(2) as pool:  # One image is decoded while another is in the model.
            return list(pool.map(lambda image: self._answer(image, head, top_k), images))

    def pixel_values(self, image: ImageSource) -> np.ndarray:
        square = np.asarray(read_square(image, **self.settings["preprocessing"]), np.float32)
        return square.transpose(2, 0, 1)[None] / 127.5 - 1

    def _answer(self, image: ImageSource, head: dict[str, Any], top_k: int) -> Answer:
        all_logits = self.session.run(["all_logits"], {"pixel_values": self.pixel_values(image)})[0][0]
        logits = all_logits[head["start"] :][: len(head["classes"])]
        scores = np.exp(logits - (np.logaddexp(0, logits) if head["is_multi_label"] else np.logaddexp.reduce(logits)))
        best = np.argsort(-scores, kind="stable")[:top_k]
        return [{"label": head["classes"][index], "score": float(scores[index])} for index in best]


def main(files: list[str]) -> int:
    classify, status = Classifier(), 0
    for file in files:
        try:
            print(json.dumps({"file": file, "predictions": classify([file])[0]}))
        except ImageReadError as error:
            print(json.dumps({"file": file, "error": str(error)}))
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) if sys.argv[1:] else __doc__)
