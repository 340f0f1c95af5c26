"""The settings of a distillation. docs/distill.md explains each."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from ..auto import ArtFusionNetConfig
from . import processes
from .recipe import Count, Recipe, Weight

# The teacher's answers hold a student back enough. Dropout would only blur what it has to copy.
_STUDENT = {"feature_dropout": 0.0, "hidden_dropout": 0.0}
_FAST_STUDENT = {"hidden_size": 192, "intermediate_size": 384}
_IMAGES_AN_EPOCH = 64_000
_SHARED = {"format_version", "preset", "model", "pretrained", "seed", "epochs", "batch_size", "optimizer"}
_SHARED |= {"learning_rate", "weight_decay", "schedule", "warmup", "plateau_patience", "patience", "select_by"}
_SHARED |= {"calibrate", "unfreeze", "tune", "backbone_learning_rate", "layer_decay", "lora_rank", "mixup", "cutmix"}
_SHARED |= {"extra_label_weight", "precision", "gradient_accumulation", "compile", "report_to"}


class DistillRecipe(Recipe):
    """Settings left as `None` follow the device and the number of images."""

    preset: Literal["base", "paper", "fast"] = "fast"
    mixup: Weight = 1.0
    cutmix: Weight = 1.0

    online: bool | None = None
    passes: Count | None = None
    smallest_crop: Annotated[float, Field(gt=0, le=1)] | None = None
    temperature: Annotated[float, Field(gt=0)] = 2.0
    feature_weight: Weight = 8.0

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        unused = set(Recipe.model_fields) - _SHARED
        if given := unused & set(self.model_dump(exclude_defaults=True)):
            raise ValueError(f"{min(given)} is a setting of train, which distill does not use")
        return self

    def config(self, **overrides: Any) -> ArtFusionNetConfig:
        defaults = _STUDENT | (_FAST_STUDENT if self.preset == "fast" else {})
        return super().config(**defaults | self.model | overrides)

    @property
    def reads_pixels(self) -> bool:
        return True

    def sized_for(self, images: int, classes: int = 1) -> Self:
        """A GPU can afford to ask the teacher about every crop, and to go over the images many times."""
        online = processes.device().type == "cuda" if self.online is None else self.online
        epochs = self.epochs or (20 if online else 5)
        batch_size = self.batch_size or min(256 if online else 32, max(16, images // 128 * 8))
        defaults = {
            "online": online,
            "epochs": epochs,
            "patience": epochs,
            "batch_size": batch_size,
            "passes": min(8, max(1, round(_IMAGES_AN_EPOCH / images))) if online else 1,
            "smallest_crop": 0.5 if online else 0.85,
            "learning_rate": 2e-3 if online else 1e-3,
            "backbone_learning_rate": 2e-3 if online else 1e-3,
            "weight_decay": 0.02,
        }
        filled = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        # A CNN's first blocks, at full resolution, take more than half of a step's time.
        unfreeze = self.unfreeze or {1: 0.6 if self.pretrained and not online else 1.0}
        return self.model_copy(update=filled | {"unfreeze": unfreeze})
