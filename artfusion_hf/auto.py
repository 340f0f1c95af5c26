"""Registers our classes with the Auto classes, which then load our models without running a folder's code."""

from transformers import AutoConfig, AutoImageProcessor, AutoModel, AutoModelForImageClassification, AutoProcessor

from .models.configuration_artfusionnet import ArtFusionNetConfig
from .models.configuration_multimodal import ArtFusionNetMultimodalConfig
from .models.image_processing_artfusionnet import ArtFusionNetImageProcessor
from .models.modeling_artfusionnet import ArtFusionNetForImageClassification, ArtFusionNetModel
from .models.modeling_multimodal import ArtFusionNetForMultimodalClassification
from .models.processing_artfusionnet import ArtFusionNetProcessor

__all__ = [
    "ArtFusionNetConfig",
    "ArtFusionNetForImageClassification",
    "ArtFusionNetForMultimodalClassification",
    "ArtFusionNetImageProcessor",
    "ArtFusionNetModel",
    "ArtFusionNetMultimodalConfig",
    "ArtFusionNetProcessor",
]

_IMAGE_PROCESSORS = dict.fromkeys(("pil", "torchvision"), ArtFusionNetImageProcessor)
for _config, _model, _classifier in (
    (ArtFusionNetConfig, ArtFusionNetModel, ArtFusionNetForImageClassification),
    (ArtFusionNetMultimodalConfig, ArtFusionNetForMultimodalClassification, ArtFusionNetForMultimodalClassification),
):
    AutoConfig.register(_config.model_type, _config, exist_ok=True)
    AutoModel.register(_config, _model, exist_ok=True)
    AutoModelForImageClassification.register(_config, _classifier, exist_ok=True)
    AutoImageProcessor.register(_config, image_processor_classes=_IMAGE_PROCESSORS, exist_ok=True)
AutoProcessor.register(ArtFusionNetMultimodalConfig, ArtFusionNetProcessor, exist_ok=True)
