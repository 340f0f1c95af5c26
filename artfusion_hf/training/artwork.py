"""Sets up `is_artwork`. It sees no snapshot: its thresholds come from held-out paintings alone."""

import math

import torch
from sklearn.cluster import KMeans
from torch import Tensor
from torch.nn import functional

from ..inference.text_tower import TextTower
from ..models.trust import ArtworkDetector

_MISSED = 0.012  # The share of held-out paintings that each test may turn away.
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
    *("a screenshot", "a scanned page of text", "a chart", "a colour calibration target"),
)


def from_words(tower: TextTower, held_out: Tensor, drawn: Tensor) -> ArtworkDetector:
    """An encoder with a text tower knows what art is, even of kinds that the corpus lacks."""
    art, others = tower(_ART), tower(_NOT_ART)
    # Images lie far closer to each other than to any text, so the drawn ones are scaled to count only when near.
    reach = (functional.normalize(drawn) @ art.T).amax(dim=1, keepdim=True) / 0.9
    detector = _detector(art, torch.cat([others, reach * functional.normalize(drawn)]), torch.zeros(art.shape[1]))
    lead = _low_quantile(detector.evidence(held_out))[1]
    detector.thresholds.copy_(torch.tensor([-1, min(0, lead)]))
    return detector


def from_examples(seen: Tensor, held_out: Tensor, drawn: Tensor) -> ArtworkDetector:
    """Any other backbone knows only what is like its training images."""
    centre = seen.mean(dim=0)
    units = functional.normalize(seen - centre)
    clusters = KMeans(min(_CLUSTERS, len(units.unique(dim=0))), n_init=1, random_state=0).fit(units.double().numpy())
    art = functional.normalize(torch.tensor(clusters.cluster_centers_).float())
    detector = _detector(art, functional.normalize(drawn - centre), centre)
    detector.thresholds.copy_(_low_quantile(detector.evidence(held_out)))
    detector.thresholds[1].clamp_max_(0)
    return detector


def _detector(art: Tensor, others: Tensor, centre: Tensor) -> ArtworkDetector:
    detector = ArtworkDetector(len(art), len(others), len(centre))
    detector.prototypes.copy_(torch.cat([art, others]))
    detector.centre.copy_(centre)
    return detector


def _low_quantile(evidence: Tensor) -> Tensor:
    """With too few rows to have such a quantile, it lies a deviation below the lowest."""
    rank = math.floor(_MISSED * (len(evidence) + 1))
    return evidence.sort(dim=0).values[rank - 1] if rank else evidence.amin(dim=0) - evidence.std(dim=0).nan_to_num(1)
