"""Sets up `is_artwork`. It sees no snapshot: its thresholds come from held-out paintings alone."""

import math

import torch
from sklearn.cluster import KMeans
from torch import Tensor
from torch.nn import functional

from ..inference.text_tower import TextTower
from ..models.trust import ArtworkDetector

_MISSED = 0.015  # The share of held-out paintings that may seem unlike art.
_DRAWN_REACH = 0.01, 0.25
_CLUSTERS = 64
_ART = (
    *("a painting", "an oil painting", "an abstract painting", "a minimalist artwork", "a colour field painting"),
    *("a portrait painting", "a landscape painting", "a still life painting", "a realistic painting", "a fresco"),
    *("a watercolour", "a drawing", "a sketch", "a woodblock print", "an engraving", "an illustration", "pop art"),
)
_NOT_ART = (
    *("a photo", "a snapshot", "a photo of a person", "a photo of people", "a selfie", "a photo of an animal"),
    *("a photo of a street", "a photo of a room", "a photo of a vehicle", "a photo of food", "a holiday photo"),
    *("a photo of a sports event", "a black and white photograph", "a photo of a landscape", "a product photo"),
    *("a screenshot", "a scanned page of text", "a chart"),
)


def from_words(tower: TextTower, held_out: Tensor, drawn: Tensor) -> ArtworkDetector:
    """An encoder with a text tower knows what art is, even of kinds that the corpus lacks."""
    detector = _fit(tower(_ART), tower(_NOT_ART), drawn, torch.zeros(drawn.shape[1]), held_out)
    detector.thresholds[0].clamp_max_(0)
    return detector


def from_examples(seen: Tensor, held_out: Tensor, drawn: Tensor) -> ArtworkDetector:
    """Any other backbone knows only what is like its training images."""
    centre = seen.mean(dim=0)
    units = functional.normalize(seen - centre)
    clusters = KMeans(min(_CLUSTERS, len(units.unique(dim=0))), n_init=1, random_state=0).fit(units.double().numpy())
    return _fit(torch.tensor(clusters.cluster_centers_).float(), seen[:0], drawn, centre, held_out)


def _fit(art: Tensor, rivals: Tensor, drawn: Tensor, centre: Tensor, held_out: Tensor) -> ArtworkDetector:
    detector = ArtworkDetector(len(art), len(rivals), len(drawn), len(centre))
    detector.prototypes.copy_(functional.normalize(torch.cat([art, rivals, drawn - centre])))
    detector.centre.copy_(centre)
    evidence = detector.evidence(held_out)
    detector.thresholds[0] = _low_quantile(evidence[:, 0], _MISSED)
    # A corpus with no monochromes or drawings must not come to take them all for blank pages.
    detector.thresholds[1:] = _low_quantile(evidence[:, 1:], _MISSED / 10).clamp(*_DRAWN_REACH)
    return detector


def _low_quantile(evidence: Tensor, share: float) -> Tensor:
    """With too few rows to have such a quantile, it lies below the lowest by a gap that shrinks as they grow."""
    ordered, rank = evidence.sort(dim=0).values, math.floor(share * (len(evidence) + 1))
    return ordered[rank - 1] if rank else ordered[0] - (ordered[-1] - ordered[0]) / len(ordered) ** 0.5
