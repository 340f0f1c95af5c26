"""The settings of a training run. docs/recipes.md explains each."""

import math
import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator
from transformers.integrations import get_available_reporting_integrations

from ..auto import ArtFusionNetConfig
from ..errors import UserError
from ..inference.provenance import RECIPE_FILE
from ..inference.views import NUM_VIEWS

BUILT_IN = Path(__file__).parent / "recipes"
_FEW_IMAGES_A_CLASS = 100

Share = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0)]
Rate = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=1)]
Augmentation = Literal["paper", "mild", "dihedral", "randaugment", "scanners"]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class SelfSupervised(Settings):
    images: str | None = None
    epochs: Count = 3
    unfreeze: Share = 0.3


class Text(Settings):
    encoder: str = "english"
    model: dict[str, Any] = {}
    epochs: Count | None = None
    learning_rate: Rate | None = None
    weight_decay: Weight | None = None


class Recipe(Settings):
    """Settings left as `None` follow the model and the size of the corpus."""

    format_version: Literal[1] = 1
    preset: Literal["base", "paper", "fast"] = "base"
    model: dict[str, Any] = {}
    pretrained: bool = True
    seed: int = Field(0, ge=0, lt=2**32)
    text: Text | None = None

    epochs: Count | None = None
    batch_size: Count | None = None
    optimizer: Literal["adamw", "sgd"] = "adamw"
    learning_rate: Rate | None = None
    weight_decay: Weight | None = None
    schedule: Literal["cosine", "plateau", "constant"] = "cosine"
    warmup: float = Field(0.05, ge=0, lt=1)
    plateau_patience: Count = 5
    patience: Count | None = None
    select_by: Literal["calibrated_loss", "loss", "accuracy"] = "calibrated_loss"
    calibrate: bool = True
    few_shot: bool | None = None

    unfreeze: dict[Count, Share] = {}
    tune: list[Literal["cnn", "encoder"]] = ["cnn", "encoder"]
    backbone_learning_rate: Rate | None = None
    layer_decay: Share = 1.0
    lora_rank: Count | None = None
    warm_start: bool = False
    self_supervised: SelfSupervised | None = None

    augment: list[Augmentation] = []
    cached_views: int = Field(1, ge=1, le=NUM_VIEWS)
    mixup: Weight = 0.0
    cutmix: Weight = 0.0

    artist_balance: Share = 0.3
    class_balance: Share = 0.5
    balanced_sampling: Share = 0.0
    logit_adjustment: Weight = 1.0
    label_prior: Weight = 0.5
    label_smoothing: Share = 0.0
    extra_label_weight: Weight = 0.3
    contrastive: Weight | None = None
    attention_penalty: Weight = 0.0

    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    gradient_accumulation: Count = 1
    compile: bool = False
    report_to: list[str] = []

    @field_validator("model")
    @classmethod
    def _known_fields(cls, overrides: dict[str, Any]) -> dict[str, Any]:
        if unknown := set(overrides) - set(ArtFusionNetConfig.__annotations__):
            raise ValueError(f"{min(unknown)} is not a field of ArtFusionNetConfig")
        return overrides

    @field_validator("report_to")
    @classmethod
    def _installed_trackers(cls, trackers: list[str]) -> list[str]:
        if missing := set(trackers) - set(get_available_reporting_integrations() if trackers else ()):
            raise ValueError(f"{min(missing)} is not an installed tracker of Trainer's")
        return trackers

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        if not self.unfreeze and not self.self_supervised and (self.lora_rank or self.backbone_learning_rate):
            raise ValueError("lora_rank and backbone_learning_rate need unfreeze")
        if self.cached_views > 1 and self.reads_pixels and not self.warm_start:
            raise ValueError("cached_views needs frozen backbones and no other augmentation")
        return self

    @classmethod
    def load(cls, recipe: Self | str | os.PathLike[str] | None = None, **overrides: Any) -> Self:
        """Reads a recipe, a built-in one by name, or a YAML file. Overrides that are `None` are ignored."""
        built_in = {path.stem: path for path in sorted(BUILT_IN.glob("*.yaml"))}
        try:
            if isinstance(recipe, str | os.PathLike):
                path = built_in.get(str(recipe), Path(recipe))
                if not path.is_file():
                    raise UserError(f"The recipe {recipe} is not a file, nor one of: {', '.join(built_in)}.")
                recipe = cls.model_validate(yaml.safe_load(path.read_bytes()) or {})
            given = {name: value for name, value in overrides.items() if value is not None}
            return cls.model_validate((recipe or cls()).model_dump() | given)
        except ValidationError as error:
            faults = (": ".join([*map(str, fault["loc"]), fault["msg"]]) for fault in error.errors())
            raise UserError(f"The recipe is not valid. {'; '.join(faults)}.") from error
        except yaml.YAMLError as error:
            raise UserError(f"Cannot read the recipe: {error}") from error

    def save(self, folder: Path) -> None:
        (folder / RECIPE_FILE).write_text(yaml.safe_dump(self.model_dump(), sort_keys=False), encoding="utf-8")

    def config(self, **overrides: Any) -> ArtFusionNetConfig:
        try:
            config = ArtFusionNetConfig.from_preset(self.preset, **self.model | overrides)
        except Exception as error:  # The config's own checks, its type checks and the Hub raise different errors.
            raise UserError(f"The recipe's model is not valid: {error}") from error
        if self.attention_penalty and not config.has_transformer:
            raise UserError("attention_penalty needs a model with a Transformer.")
        return config

    @property
    def reads_pixels(self) -> bool:
        """Whether every step must run the backbones, so that cached features are no use."""
        return bool(self.unfreeze or self.augment or self.cutmix or self.attention_penalty)

    def sized_for(self, images: int, classes: int = 1) -> Self:
        """Fills in the open settings. Small corpora take smaller batches and more epochs, to get enough steps."""
        few_shot = self.few_shot
        if few_shot is None:
            few_shot = self.preset == "base" and not self.reads_pixels and images < _FEW_IMAGES_A_CLASS * classes
        steps, largest_batch = (130, 64) if few_shot else (430, 32 if self.reads_pixels else 128)
        batch_size = self.batch_size or min(largest_batch, max(16, images // 128 * 8))
        epochs = self.epochs or min(30, max(5, round(steps / math.ceil(images / batch_size))))
        is_gentle = self.unfreeze or self.preset != "base"  # Deep layers need smaller steps than a shallow head.
        # What holds a few-shot head back is the decay summed over the run, so a longer run takes less a step.
        frozen_decay = round(min(10.0, 10 * steps * batch_size / (epochs * images)), 2) if few_shot else 1.0
        defaults = {
            "few_shot": few_shot,
            "batch_size": batch_size,
            "epochs": epochs,
            "learning_rate": 5e-4 if is_gentle else 1.5e-3,
            "weight_decay": 0.05 if self.unfreeze else frozen_decay,
            "contrastive": 0.0 if few_shot or is_gentle or self.reads_pixels else 0.2,
            "patience": max(3, epochs // 3),
            "backbone_learning_rate": (5e-4 if self.lora_rank else 5e-5) if self.unfreeze else None,
        }
        return self.model_copy(update={name: value for name, value in defaults.items() if getattr(self, name) is None})

    def warm_start_stage(self) -> "Recipe":
        """The default run on frozen backbones, so that a random head does not disturb them later."""
        kept = {"preset", "seed", "cached_views", "artist_balance", "class_balance", "extra_label_weight", "report_to"}
        return Recipe(**self.model_dump(include=kept | {"contrastive"}), few_shot=self.few_shot or None)

    def text_stage(self, architecture: str, texts: int) -> "Recipe":
        """With a frozen encoder the text branch is a linear model, which needs few steps and a strong decay."""
        kept = {"seed", "logit_adjustment", "extra_label_weight", "calibrate", "report_to"}
        given = (self.text or Text()).model_dump(exclude={"encoder", "model"}, exclude_none=True)
        plain: dict[str, Any] = {"contrastive": 0, "class_balance": 0, "artist_balance": 0}
        defaults: dict[str, Any] = {"few_shot": True}
        if architecture == "textcnn":
            defaults = {"few_shot": False, "batch_size": 32, "learning_rate": 1e-3, "weight_decay": 0.05, "epochs": 10}
        return Recipe(**self.model_dump(include=kept) | defaults | given, **plain).sized_for(texts)

    def self_supervised_stage(self) -> "Recipe":
        assert self.self_supervised is not None
        kept = {"preset", "seed", "batch_size", "tune", "backbone_learning_rate", "layer_decay", "lora_rank"}
        kept |= {"precision", "gradient_accumulation", "compile", "report_to"}
        settings = {"epochs": self.self_supervised.epochs, "unfreeze": {1: self.self_supervised.unfreeze}}
        return Recipe(**self.model_dump(include=kept) | settings, augment=["paper", "scanners"], contrastive=1)
