"""Registers our classes with the Auto classes, which then load our models without running a folder's code."""

from transformers import AutoConfig, AutoImageProcessor, AutoModel, AutoModelForImageClassification

from .models.configuration_artfusionnet import ArtFusionNetConfig
from .models.image_processing_artfusionnet import ArtFusionNetImageProcessor
from .models.modeling_artfusionnet import ArtFusionNetForImageClassification, ArtFusionNetModel

__all__ = [
    "ArtFusionNetConfig",
    "ArtFusionNetForImageClassification",
    "ArtFusionNetImageProcessor",
    "ArtFusionNetModel",
]

AutoConfig.register(ArtFusionNetConfig.model_type, ArtFusionNetConfig, exist_ok=True)
AutoModel.register(ArtFusionNetConfig, ArtFusionNetModel, exist_ok=True)
AutoModelForImageClassification.register(ArtFusionNetConfig, ArtFusionNetForImageClassification, exist_ok=True)
AutoImageProcessor.register(
    ArtFusionNetConfig,
    image_processor_classes=dict.fromkeys(("pil", "torchvision"), ArtFusionNetImageProcessor),
    exist_ok=True,
)
