"""From an image, or from words, to a vector of the index."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from ..auto import ArtFusionNetImageProcessor
from ..errors import UserError
from ..inference.digests import weights_digest
from ..inference.loading import BUILT_IN, ModelName, image_branch, load_model, model_folder
from ..inference.provenance import read_run
from ..inference.runtime import Runtime, best_device
from ..inference.text_tower import TextTower, has_text_tower
from ..models.heads import all_heads, head_scores
from ..models.image_sources import ImageReadError
from ..models.trust import summary, verdicts
from .copies import sketches
from .store import Reading

# The backbones' own vector finds the same picture again, and the probabilities the same style.
_CLASS_SHARE = 0.25


class Embedder:
    def __init__(self, model: ModelName) -> None:
        self.folder = model_folder(model)
        self.network = image_branch(load_model(self.folder)).to(best_device())
        self.head = all_heads(self.network.config)[0]
        self.runtime = Runtime(self.network, ArtFusionNetImageProcessor.from_pretrained(self.folder))
        self.name = str(Path(model).resolve() if self.folder.parent != BUILT_IN and Path(model).exists() else model)

    def settings(self) -> dict[str, Any]:
        """The fingerprint is of the weights, so a copy of the model in another place is the same model."""
        state = {name: tensor for name, tensor in self.network.state_dict().items() if not name.startswith("artwork.")}
        fingerprint = weights_digest(hashlib.sha256(), state)
        return {"model": self.name, "fingerprint": fingerprint, "classes": self.head.classes}

    def succeeds(self, settings: dict[str, Any]) -> bool:
        """Whether this is the built-in model that an index names, whose weights another release may have changed."""
        return self.folder.parent == BUILT_IN and settings["model"] == self.name

    def read(self, sources: Iterable[str]) -> Iterator[Reading | ImageReadError]:
        runtime = self.runtime
        return runtime.stream(
            lambda batch: batch.each(self._readings), sources, [runtime.processor.square], runtime.batch_size
        )

    def _readings(self, squares: torch.Tensor) -> list[Reading]:
        features, config = self.runtime.features(self.runtime.pixel_values(squares)), self.network.config
        outputs = self.runtime.outputs(features)
        scores = head_scores(config, outputs["all_logits"])[self.head.name]
        parts = {1 - _CLASS_SHARE: summary(features).cpu(), _CLASS_SHARE: scores.sqrt()}
        vectors = torch.cat([share**0.5 * functional.normalize(part) for share, part in parts.items()], dim=1)
        found = (verdicts(config, self.head, *row) for row in zip(scores, outputs["artwork_margin"], strict=True))
        return list(map(Reading, vectors.numpy(), scores.numpy(), found, sketches(squares)))

    def words(self, text: str) -> np.ndarray:
        """Scaled so that its product with an image's vector is their cosine in the encoder's own space."""
        run = read_run(self.folder) or {}
        if not has_text_tower(self.network.config) or run.get("tuned_backbones") or not run.get("pretrained", True):
            raise UserError("Search by words needs a model with a frozen SigLIP encoder, such as `base`.")
        tower = TextTower(self.network.config)
        if not text.strip() or len(tower.tokenizer(text[:10_000], verbose=False)["input_ids"]) > tower.length:
            raise UserError(f"A search takes from one word to about {tower.length * 2 // 3}.")
        vector = tower([text])[0] / (1 - _CLASS_SHARE) ** 0.5
        return functional.pad(vector, (0, len(self.head.classes))).numpy()
