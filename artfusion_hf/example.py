"""Draws pictures to try the model on: `python -m artfusion_hf.example picture.png`."""

import sys
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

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


def draw_fields(width: int = 600, height: int = 760) -> Image.Image:
    """Two soft fields of colour on a third."""
    picture = Image.new("RGB", (width, height), (176, 52, 38))
    for top, bottom, colour in ((0.06, 0.56, (236, 140, 36)), (0.61, 0.94, (74, 26, 44))):
        ImageDraw.Draw(picture).rectangle((0.07 * width, top * height, 0.93 * width, bottom * height), colour)
    return _brushed(picture.filter(ImageFilter.GaussianBlur(width / 80)))


def draw_facets(width: int = 600, height: int = 760) -> Image.Image:
    """Shaded planes in ochre and grey, crowding toward the middle."""
    random, picture = np.random.default_rng(3), Image.new("RGB", (width, height), (150, 135, 105))
    tones = np.array([(176, 146, 92), (118, 96, 62), (140, 138, 122), (206, 190, 150), (84, 78, 64)])
    for spread in np.linspace(0.4, 0.13, 260):
        centre, turn = random.normal(0.5, spread, 2) * (width, height), random.choice([0, 0.6, -0.6, 1.57])
        corners = random.uniform(0.4, 1, (4, 2)) * [(-1, -1), (1, -1), (1, 1), (-1, 1)] * spread * width / 2.6
        points = list(map(tuple, centre + corners @ [[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]))
        plane, shadow = Image.new("L", picture.size), Image.new("L", picture.size)
        ImageDraw.Draw(plane).polygon(points[: random.integers(3, 5)], 215)
        ImageDraw.Draw(shadow).line(points[:3], 170, width // 40)
        picture.paste((40, 34, 26), mask=shadow.filter(ImageFilter.BoxBlur(width // 60)))
        picture.paste(tuple(random.choice(tones).tolist()), mask=plane)
        ImageDraw.Draw(picture).line(points[:2], (44, 38, 30), 2)
    return _brushed(picture)


def _brushed(picture: Image.Image) -> Image.Image:
    strokes = np.random.default_rng(0).normal(0, 4, (picture.height // 14, picture.width // 3)).astype(np.float32)
    texture = np.asarray(Image.fromarray(strokes).resize(picture.size, Image.Resampling.BICUBIC))
    return Image.fromarray((np.asarray(picture) + texture[..., None]).clip(0, 255).astype(np.uint8))


DRAWINGS: dict[str, Callable[[], Image.Image]] = {"bay": draw_example, "facets": draw_facets, "fields": draw_fields}

if __name__ == "__main__":
    draw_example().save(sys.argv[1])
