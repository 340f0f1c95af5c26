"""Draws a picture to try the model on: `python -m artfusion_hf.example picture.png`."""

import sys

import numpy as np
from PIL import Image, ImageDraw

_PALETTE = {
    "sky": ((122, 170, 222), (170, 200, 235), (240, 225, 200), (196, 176, 220)),
    "sun": ((250, 200, 70), (245, 150, 70), (252, 232, 150)),
    "hill": ((96, 90, 170), (70, 110, 170), (150, 110, 170), (70, 135, 130)),
    "water": ((50, 110, 190), (80, 160, 190), (130, 130, 205), (190, 215, 225)),
    "sail": ((250, 244, 225), (248, 215, 175), (235, 225, 240)),
    "hull": ((150, 60, 50), (70, 50, 100), (190, 90, 60)),
    "bank": ((70, 140, 80), (160, 185, 70), (235, 190, 70), (215, 100, 70), (45, 100, 100)),
}


def draw_example(width: int = 800, height: int = 600) -> Image.Image:
    """A boat on a bay, in dots of unmixed colour."""
    random = np.random.default_rng(0)
    picture = Image.new("RGB", (width, height), (240, 232, 214))
    canvas = ImageDraw.Draw(picture)
    for x, y in random.random((45_000, 2)):
        colours = _PALETTE[_subject(*np.array([x, y]) + random.normal(0, 0.004, 2))]
        colour = (colours[random.integers(len(colours))] + random.normal(0, 10, 3)).clip(0, 255).astype(int)
        canvas.circle((x * width, y * height), random.uniform(0.003, 0.0055) * width, tuple(colour.tolist()))
    return picture


def _subject(x: float, y: float) -> str:
    if y > 0.74 + 0.4 * abs(x) ** 1.5 + 0.02 * np.sin(14 * x):
        return "bank"
    if y < 0.66 and -0.3 * (y - 0.3) < x - 0.4 < 0.22 * (y - 0.3):
        return "sail"
    if 0.67 < y < 0.71 and abs(x - 0.39) < 0.13 - (y - 0.67):
        return "hull"
    if y > 0.52:
        return "sun" if abs(x - 0.74) < 0.04 + 0.03 * np.sin(90 * y) else "water"
    if y > 0.44 + 0.06 * np.sin(7 * x + 3):
        return "hill"
    return "sun" if np.hypot(x - 0.74, 0.75 * (y - 0.22)) < 0.06 else "sky"


if __name__ == "__main__":
    draw_example().save(sys.argv[1])
