"""The configuration of ArtFusionNet, and its presets."""

from dataclasses import field
from typing import Any, ClassVar

from huggingface_hub.dataclasses import strict
from transformers import AutoConfig, ImageProcessingMixin, PreTrainedConfig
from transformers.configuration_utils import SubConfigSpec

FORMAT_VERSION = 1
FUSION_NAMES = ("adaptive", "gated", "cross_attention", "channel", "concat")

PRESETS: dict[str, dict[str, Any]] = {
    "base": {
        "cnn_name": "convnext_tiny.fb_in22k",
        "cnn_revision": "342f2588bb2ea79d793d0712c9be16ec6ae0149a",
        "encoder_name": "google/siglip2-base-patch16-224",
        "encoder_revision": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
        "encoder_config": {"model_type": "siglip_vision_model"},
    },
    "paper": {
        "cnn_name": "resnet50.a1_in1k",
        "grid_size": 4,
        "dilations": [1, 2, 3],
        "hidden_size": 512,
        "num_hidden_layers": 7,
        "num_attention_heads": 8,
        "intermediate_size": 2048,
        "hidden_dropout": 0.3,
    },
    "fast": {"cnn_name": "efficientnet_b0.ra_in1k"},
}


@strict
class ArtFusionNetConfig(PreTrainedConfig):
    """Chooses the parts of an ArtFusionNet. `from_preset` gives the usual combinations.

    Args:
        cnn_name: The timm model of the local branch. `cnn_revision` pins its pretrained weights.
        plain_cnn: Classifies the CNN's own pooled output, with no other part: a baseline.
        num_scales: How many of the CNN's last stages are used.
        grid_size: Each stage is reduced to the means and deviations of a grid with this many cells a side.
        encoder_config: A ViT-family encoder that reads the image's patches. Without one, the global branch is
            `num_hidden_layers` pre-LN layers on the CNN's tokens. `encoder_name` holds its pretrained weights.
        encoder_depths: Which of the encoder's layers are summarised, as fractions of its depth.
        overlap_patches: The encoder's patches overlap by half, which makes almost four times as many.
        patch_size: The side of a token when there is neither a CNN nor an encoder.
        fusion: One of `FUSION_NAMES`. With `use_fusion=False` the branches are simply averaged.
        fusion_reach: How far one image can move the adaptive fusion's scores, before their softmax.
        feature_dropout: Dropout on the backbones' features. `hidden_dropout` is the Transformer layers' own.
        use_label_prior: Adds the likeness of the image to each label's name to the logits.
        label_name: What `id2label` is about. `extra_labels` lists further outputs as `[name, classes]`, and
            `multi_label` names those for which several classes can be true.
        roll_ups: Outputs that add up the first one's classes, as `{"style": {"Monet": ["Impressionism"]}}`.
        plausible_thresholds: The probability from which each class is plausible, by the inputs given. Training sets
            these, and the sizes of the `artwork_detector`.
        image_size, jpeg_quality, crop_to_square: Passed on to the image processor.
    """

    model_type = "artfusionnet"
    sub_configs_defaults: ClassVar = {"encoder_config": SubConfigSpec(AutoConfig, "siglip_vision_model", optional=True)}
    keys_to_ignore_at_inference: ClassVar = [
        "embedding",
        "fusion_weights",
        "all_logits",
        "attentions",
        "artwork_margin",
    ]

    format_version: int = FORMAT_VERSION
    image_size: int = 224
    jpeg_quality: int | None = 75
    crop_to_square: bool = False
    hidden_size: int = 128

    use_cnn: bool = True
    cnn_name: str = "efficientnet_b0.ra_in1k"
    cnn_revision: str | None = None
    plain_cnn: bool = False
    num_scales: int = 4
    grid_size: int = 3
    use_dilation: bool = True
    dilations: list[int] = field(default_factory=lambda: [1, 2])
    use_pyramid_pooling: bool = True
    pyramid_bins: list[int] = field(default_factory=lambda: [1, 2])

    use_transformer: bool = True
    encoder_config: Any = None
    encoder_name: str | None = None
    encoder_revision: str | None = None
    encoder_depths: list[float | int] = field(default_factory=lambda: [0.5, 0.75, 1.0])
    encoder_mean: list[float | int] = field(default_factory=lambda: [0.5, 0.5, 0.5])
    encoder_std: list[float | int] = field(default_factory=lambda: [0.5, 0.5, 0.5])
    overlap_patches: bool = False
    num_hidden_layers: int = 2
    num_attention_heads: int = 4
    intermediate_size: int = 256
    patch_size: int = 16

    use_fusion: bool = True
    fusion: str = "adaptive"
    fusion_reach: float | int = 0.25
    feature_dropout: float | int = 0.5
    hidden_dropout: float | int = 0.1
    use_label_prior: bool = False

    label_name: str = "label"
    extra_labels: list[list] = field(default_factory=list)
    multi_label: list[str] = field(default_factory=list)
    roll_ups: dict[str, dict[str, list[str]]] = field(default_factory=dict)

    plausible_thresholds: dict[str, list[float | int]] = field(default_factory=dict)
    artwork_detector: list[int] = field(default_factory=list)

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        if self.format_version > FORMAT_VERSION:
            raise ValueError(f"This model has format version {self.format_version}. Upgrade artfusion-hf to open it.")
        if self.fusion not in FUSION_NAMES:
            raise ValueError(f"Unknown fusion {self.fusion!r}. Choose from: {', '.join(FUSION_NAMES)}.")
        if not (self.use_cnn or self.has_transformer):
            raise ValueError("At least one of use_cnn and use_transformer must be on.")
        if (self.use_label_prior or self.overlap_patches) and not self.has_encoder:
            raise ValueError("use_label_prior and overlap_patches need an encoder.")

    @classmethod
    def from_preset(cls, name: str = "base", **overrides: Any) -> "ArtFusionNetConfig":
        """Given only an `encoder_name`, this looks the encoder up on the Hub."""
        if name not in PRESETS:
            raise ValueError(f"Unknown preset {name!r}. Choose from: {', '.join(PRESETS)}.")
        # A revision belongs to the checkpoint that the preset names, and to no other.
        unpinned = {f"{part}_revision": None for part in ("cnn", "encoder") if f"{part}_name" in overrides}
        if overrides.get("encoder_name") and "encoder_config" not in overrides:
            overrides = _describe_encoder(overrides["encoder_name"], overrides.get("encoder_revision")) | overrides
        return cls(**PRESETS[name] | unpinned | overrides)

    @property
    def has_encoder(self) -> bool:
        return self.has_transformer and self.encoder_config is not None

    @property
    def has_transformer(self) -> bool:
        return self.use_transformer and not self.plain_cnn


def _describe_encoder(name: str, revision: str | None) -> dict[str, Any]:
    """Reads a checkpoint's architecture and pixel statistics. Of an image-text model, it takes the vision tower."""
    config = AutoConfig.from_pretrained(name, revision=revision, trust_remote_code=False)
    config = getattr(config, "vision_config", config)
    if not hasattr(config, "num_attention_heads") or not hasattr(config, "patch_size") or hasattr(config, "depths"):
        raise ValueError(f"{name} is not a plain vision Transformer, such as ViT, DeiT, DINOv2, CLIP or SigLIP.")
    processor, _ = ImageProcessingMixin.get_image_processor_dict(name, revision=revision)
    return {"encoder_config": config, "encoder_mean": processor["image_mean"], "encoder_std": processor["image_std"]}
