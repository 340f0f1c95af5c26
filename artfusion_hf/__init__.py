"""Tell a painting's style with ArtFusionNet. Names load on first use, so that this import stays light."""

from importlib import import_module
from typing import Any

from .inference.startup import quick_imports

_HOMES = {
    "ArtFusionNetConfig": "auto",
    "ArtFusionNetForImageClassification": "auto",
    "ArtFusionNetForMultimodalClassification": "auto",
    "ArtFusionNetImageProcessor": "auto",
    "ArtFusionNetModel": "auto",
    "ArtFusionNetMultimodalConfig": "auto",
    "ArtFusionNetProcessor": "auto",
    "Collection": "collection.search",
    "Explainer": "explain.explainer",
    "Recipe": "training.recipe",
    "UserError": "errors",
    "audit": "data.audit",
    "build_index": "collection.indexing",
    "calibrate": "training.recalibration",
    "distill": "training.distill",
    "evaluate": "evaluation.run",
    "export": "hub.export",
    "load_corpus": "data.loading",
    "load_model": "inference.loading",
    "pipeline": "inference.loading",
    "push": "hub.publishing",
    "study": "studies.run",
    "train": "training.run",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with quick_imports():
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
