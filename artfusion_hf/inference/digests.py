"""Tells one set of weights from another."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor


def weights_digest(digest: Any, state: Mapping[str, Tensor]) -> str:
    """Feeds the tensors to a `hashlib`-like `digest`, in the order of their names. Indexes store the result."""
    for name in sorted(state):
        digest.update(state[name].cpu().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()[:20]
