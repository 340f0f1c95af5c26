"""A map on its painting, and the ways to look at it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image

from . import drawing
from .methods import METHODS
from .question import Question

_PICTURE_SIDE = 760


@dataclass(frozen=True)
class Explanation:
    """
    Args:
        map: (height, width), a value for each pixel of `painting`. It is zero outside `box`, the part that the model
            sees. A class-specific map is positive for `target` and negative against it.
        painting: Upright and at its own proportions, though a large one is reduced.
        probability: The model's, for `target`.
        fusion_weights: (scales or 1, 2): the shares of texture (the CNN) and composition (the Transformer), finest
            scale first. `None` where the fusion has no weights.
    """

    method: str
    map: np.ndarray
    painting: Image.Image
    box: tuple[int, int, int, int]
    target: str
    against: str | None
    probability: float
    fusion_weights: np.ndarray | None
    layer: int | None = None
    head: int | None = None

    @classmethod
    def of(cls, question: Question, method: str, painting: Image.Image, is_cropped: bool) -> Self:
        width, height = (min(painting.size),) * 2 if is_cropped else painting.size
        left, top = (painting.width - width) // 2, (painting.height - height) // 2
        square = Image.fromarray(METHODS[method].compute(question).numpy())
        values = Image.new("F", painting.size)
        values.paste(square.resize((width, height), Image.Resampling.BILINEAR), (left, top))
        target, weights = question.target, question.trace.fusion_weights
        return cls(
            method,
            np.array(values),
            painting,
            (left, top, left + width, top + height),
            target.name,
            target.against,
            question.probability,
            None if weights is None else weights[0].detach().float().cpu().numpy(),
            question.layer,
            question.head,
        )

    @property
    def title(self) -> str:
        method = METHODS[self.method]
        if not method.is_class_specific:
            parts = (f"{name} {number}" for name, number in (("layer", self.layer), ("head", self.head)) if number)
            return ", ".join([method.title, *parts])
        return f"{method.title}: {self.claim}"

    @property
    def claim(self) -> str:
        rival = f" rather than {drawing.short_label(self.against)}" if self.against else ""
        return f"{drawing.short_label(self.target)} ({self.probability:.0%}){rival}"

    def overlay(self, opacity: float = drawing.OPACITY) -> Image.Image:
        """The size of `painting`: at 0 the painting alone, at 1 the map alone."""
        picture = self.painting.copy()
        picture.paste(drawing.overlay(self.painting.crop(self.box), self._seen, self._scale, opacity), self.box)
        return picture

    def legend(self, width: int = drawing.LEGEND_WIDTH) -> Image.Image:
        method = METHODS[self.method]
        ends = (self.against or "against", self.target if self.against else "for") if method.is_class_specific else None
        return drawing.legend(self._scale, self.title, method.unit, ends, width)

    def picture(self, opacity: float = drawing.OPACITY) -> Image.Image:
        """The overlay, enlarged if it is small, above its legend."""
        overlay = self.overlay(opacity)
        zoom = max(1, _PICTURE_SIDE / max(overlay.size))
        overlay = overlay.resize((round(zoom * overlay.width), round(zoom * overlay.height)))
        legend = self.legend(min(max(overlay.width, drawing.LEGEND_WIDTH * 3 // 4), _PICTURE_SIDE))
        picture = Image.new("RGB", (max(overlay.width, legend.width), overlay.height + legend.height), "white")
        picture.paste(overlay, ((picture.width - overlay.width) // 2, 0))
        picture.paste(legend, ((picture.width - legend.width) // 2, overlay.height))
        return picture

    def fusion_chart(self) -> Image.Image | None:
        return None if self.fusion_weights is None else drawing.fusion_chart(self.fusion_weights)

    @property
    def _seen(self) -> np.ndarray:
        left, top, right, bottom = self.box
        return self.map[top:bottom, left:right]

    @property
    def _scale(self) -> drawing.Scale:
        return drawing.colour_scale(self._seen, METHODS[self.method].is_class_specific)
