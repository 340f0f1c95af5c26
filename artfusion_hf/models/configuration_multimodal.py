"""The configuration of the model that reads a painting and its catalogue text."""

from dataclasses import field
from typing import Any, ClassVar

from huggingface_hub.dataclasses import strict
from transformers import AutoConfig, PreTrainedConfig
from transformers.configuration_utils import SubConfigSpec

from .configuration_artfusionnet import ArtFusionNetConfig

MULTIMODAL_FORMAT_VERSION = 1
DECISION_RULES = ("mean", "product", "maximum", "learned")
TEXT_ARCHITECTURES = ("encoder", "textcnn")


@strict
class ArtFusionNetMultimodalConfig(PreTrainedConfig):
    """An image model and a text model with the same labels, which stand in `image_config`.

    Args:
        text_columns: The catalogue's columns that make the text, a line each.
        text_encoder_name: The checkpoint of the tokenizer and of `text_encoder_config`'s pretrained weights.
        text_architecture: `encoder` classifies the frozen encoder's output and the words themselves. `textcnn` is the
            paper's network, which takes only its word vectors from the encoder.
        text_window: Longer texts are read in equal windows of at most this many tokens.
        word_buckets: Tokens share this many word weights, however large the vocabulary is.
        kernel_sizes, text_attention: The TextCNN's convolutions, and whether it has the paper's self-attention.
        decision_rule: One of `DECISION_RULES`.
    """

    model_type = "artfusionnet_multimodal"
    sub_configs_defaults: ClassVar = {
        "image_config": SubConfigSpec(ArtFusionNetConfig),
        "text_encoder_config": SubConfigSpec(AutoConfig, "bert"),
    }
    keys_to_ignore_at_inference: ClassVar = ["all_logits", "branch_logits", "branch_weights", "artwork_margin"]

    format_version: int = MULTIMODAL_FORMAT_VERSION
    image_config: Any = None
    text_columns: list[str] = field(default_factory=list)

    text_encoder_config: Any = None
    text_encoder_name: str | None = None
    text_encoder_revision: str | None = None
    text_architecture: str = "encoder"
    text_window: int = 256
    text_hidden_size: int = 64
    text_dropout: float | int = 0.5
    word_buckets: int = 32768
    kernel_sizes: list[int] = field(default_factory=lambda: [3, 4, 5])
    text_attention: bool = True

    decision_rule: str = "learned"

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        self.id2label, self.label2id = self.image_config.id2label, self.image_config.label2id
        self.problem_type = self.image_config.problem_type
        if self.format_version > MULTIMODAL_FORMAT_VERSION:
            raise ValueError(f"This model has format version {self.format_version}. Upgrade artfusion-hf to open it.")
        for name, choices in (("decision_rule", DECISION_RULES), ("text_architecture", TEXT_ARCHITECTURES)):
            if getattr(self, name) not in choices:
                raise ValueError(f"Unknown {name} {getattr(self, name)!r}. Choose from: {', '.join(choices)}.")
