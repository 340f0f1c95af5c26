"""Questions to an index."""

import os
from functools import cached_property
from typing import Any

import numpy as np
from usearch.index import search

from ..errors import UserError, printable
from ..inference.loading import ModelName
from ..models.image_sources import ImageReadError
from .copies import copy_likeness
from .embedding import Embedder
from .migration import embed_anew
from .store import Reading, Store

_WORKS_AN_ARTIST = 3  # An artist is as near as the mean of these.
_SMALLEST_SHARE = 0.02
_COPY_CANDIDATES = 64
_COPY_LIFT = 0.9  # Short of 1, so that the closest of several copies still comes first.


class Collection:
    """An open index. `model` says where its model is now, if that has moved."""

    def __init__(self, index: str | os.PathLike[str], model: ModelName | None = None) -> None:
        self.store = Store(index)
        self._load()
        self.confirmed = self.store.decisions()
        self._model = model or self.settings["model"]

    def _load(self) -> None:
        self.works, self.vectors, self.scores = self.store.load()
        self.settings = self.store.settings()
        self.classes: list[str] = self.settings["classes"]

    @cached_property
    def embedder(self) -> Embedder:
        embedder = Embedder(self._model)
        if embedder.settings()["fingerprint"] != self.settings["fingerprint"]:
            if not embedder.succeeds(self.settings):
                raise UserError(
                    f"{self._model} is a different model from the one whose vectors this index holds. Name that one "
                    "with --model, or run `artfusion index` again with --overwrite."
                )
            embed_anew(self.store, self.works, embedder)
            self._load()
        return embedder

    def similar(self, image: Any = None, text: str | None = None, top_k: int = 10) -> list[dict[str, Any]]:
        """The works nearest to an image or to words, best first. `score` is a cosine, raised for a copy."""
        if (image is None) == (text is None):
            raise UserError("Search by an image or by --text, and not by both.")
        if text is not None:
            return self.nearest(self.embedder.words(text), top_k)
        reading = self._read(image)
        rows, scores = self._search(reading.vector, max(top_k, _COPY_CANDIDATES))
        first = slice(_COPY_CANDIDATES)
        candidates = np.array(self.store.sketches(self.works["digest"].iloc[rows[first]]))
        scores[first] += _COPY_LIFT * (1 - scores[first]) * copy_likeness(reading.sketch, candidates)
        best = np.argsort(-scores, kind="stable")[:top_k]
        return list(map(self._match, rows[best], scores[best]))

    def nearest(self, vector: np.ndarray, top_k: int, among: np.ndarray | None = None) -> list[dict[str, Any]]:
        """An exact search, of all works or of the rows `among`."""
        return list(map(self._match, *self._search(vector, top_k, among))) if among is None or len(among) else []

    def _search(self, vector: np.ndarray, top_k: int, among: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        vectors = self.vectors if among is None else self.vectors[among]
        found = search(vectors, vector.astype(vectors.dtype), min(top_k, len(vectors)), "ip", exact=True)
        return found.keys.astype(int) if among is None else among[found.keys], 1 - found.distances

    def influence(self, image: Any, top_k: int = 5) -> dict[str, Any]:
        """What an image resembles: its mix of classes, the nearest artists, and the nearest works that have a label."""
        vector, scores, verdicts, _ = self._read(image)
        order = np.argsort(-scores, kind="stable")
        mix = [{"label": self.classes[index], "score": float(scores[index])} for index in order]
        likeness = np.concatenate(
            [part @ vector for part in np.array_split(self.vectors, len(self.vectors) // 4096 + 1)]
        )
        nearest = self.works.assign(score=likeness).sort_values("score", ascending=False, kind="stable")
        best = nearest.drop_duplicates("digest").groupby("artist").head(_WORKS_AN_ARTIST).groupby("artist")
        artists = best.agg(score=("score", "mean"), file=("file", "first")).nlargest(top_k, "score")
        return {
            "mix": mix[:1] + [part for part in mix[1:] if part["score"] >= _SMALLEST_SHARE],
            **verdicts,
            "artists": artists.reset_index().to_dict("records"),
            "evidence": self.nearest(vector, top_k, self.labelled()),
        }

    def labelled(self) -> np.ndarray:
        """The rows whose label a person gave. The model's own are no evidence."""
        return np.flatnonzero(self.works["label"].notna() | self.works["digest"].isin(self.confirmed))

    def label_of(self, row: int) -> tuple[str, str]:
        """A work's best known label, and where it is from: `confirmed`, `catalogue` or `model`."""
        if (digest := self.works["digest"].iat[row]) in self.confirmed:
            return self.confirmed[digest], "confirmed"
        if (label := self.works["label"].iat[row]) is not None:
            return label, "catalogue"
        return self.classes[self.scores[row].argmax()], "model"

    def _read(self, image: Any) -> Reading:
        (reading,) = self.embedder.read([image])
        if isinstance(reading, ImageReadError):
            raise UserError(printable(f"Cannot read {image}: {reading}."))
        return reading

    def _match(self, row: int, score: float) -> dict[str, Any]:
        work, (label, source) = self.works.iloc[row], self.label_of(row)
        about = {"label": label, "label_source": source, "artist": work["artist"], "path": work["path"]}
        return {"file": work["file"], "score": min(1.0, float(score)), **about}
