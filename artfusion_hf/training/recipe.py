"""The settings of a training run."""

import math
import os
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from ..auto import ArtFusionNetConfig
from ..errors import UserError
from ..inference.provenance import RECIPE_FILE

_TARGET_STEPS = 430


class Recipe(BaseModel):
    """`model` overrides fields of the preset's config. Settings left as `None` follow the size of the corpus."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    format_version: Literal[1] = 1
    preset: Literal["base", "paper", "fast"] = "base"
    model: dict[str, Any] = {}
    pretrained: bool = True
    seed: int = Field(0, ge=0, lt=2**32)
    epochs: int | None = Field(None, ge=1)
    batch_size: int | None = Field(None, ge=1)
    learning_rate: float | None = Field(None, gt=0)
    weight_decay: float = Field(1.0, ge=0)
    patience: int | None = Field(None, ge=1)
    artist_balance: float = Field(0.3, ge=0, le=1)
    class_balance: float = Field(0.5, ge=0, le=1)
    logit_adjustment: float = Field(1.0, ge=0)
    label_prior: bool = True

    @field_validator("model")
    @classmethod
    def _known_fields(cls, overrides: dict[str, Any]) -> dict[str, Any]:
        if unknown := set(overrides) - set(ArtFusionNetConfig.__annotations__):
            raise ValueError(f"{min(unknown)} is not a field of ArtFusionNetConfig")
        return overrides

    @classmethod
    def load(cls, recipe: Self | str | os.PathLike[str] | None = None, **overrides: Any) -> Self:
        """Reads a recipe or a YAML file. Overrides that are `None` are ignored."""
        try:
            if isinstance(recipe, str | os.PathLike):
                recipe = cls.model_validate(yaml.safe_load(Path(recipe).read_bytes()) or {})
            given = {name: value for name, value in overrides.items() if value is not None}
            return cls.model_validate((recipe or cls()).model_dump() | given)
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
            raise UserError(f"The recipe is not valid. {'; '.join(faults)}.") from error
        except (OSError, yaml.YAMLError) as error:
            raise UserError(f"Cannot read the recipe: {error}") from error

    def save(self, folder: Path) -> None:
        (folder / RECIPE_FILE).write_text(yaml.safe_dump(self.model_dump(), sort_keys=False), encoding="utf-8")

    def config(self, **overrides: Any) -> ArtFusionNetConfig:
        try:
            return ArtFusionNetConfig.from_preset(self.preset, **self.model | overrides)
        except Exception as error:  # The config's own checks and its type checks raise different errors.
            raise UserError(f"The recipe's model is not valid: {error}") from error

    def sized_for(self, images: int) -> Self:
        """Fills in the open settings. Small corpora take smaller batches and more epochs, to get enough steps."""
        batch_size = self.batch_size or min(128, max(16, images // 32))
        epochs = self.epochs or min(30, max(5, round(_TARGET_STEPS / math.ceil(images / batch_size))))
        has_own_transformer = self.config().use_transformer and not self.config().has_encoder
        settings = {
            "batch_size": batch_size,
            "epochs": epochs,
            "learning_rate": self.learning_rate or (5e-4 if has_own_transformer else 1.5e-3),
            "patience": self.patience or max(3, epochs // 3),
        }
        return self.model_copy(update=settings)
