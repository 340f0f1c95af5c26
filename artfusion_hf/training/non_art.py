"""Draws what turns up among scans and is not art: blank leaves, pages of text, and screenshots."""

import string
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw


def non_art_pictures() -> Iterator[Image.Image]:
    random = np.random.default_rng(0)
    for colour in ("white", "black", (240, 234, 216), (205, 205, 205)):
        yield Image.new("RGB", (448, 448), colour)
    for size in (10, 16, 28):
        yield _write(Image.new("RGB", (620, 870), "white"), (60, 70, 560, 800), size, "black", random)
    for paper, ink in (("white", "black"), ((30, 30, 34), "lightgrey")):
        for bar in ((40, 100, 200), (222, 225, 230)):
            screen = Image.new("RGB", (1280, 800), paper)
            canvas = ImageDraw.Draw(screen)
            canvas.rectangle((0, 0, 1280, 60), bar)
            canvas.rectangle((0, 60, 240, 800), outline="grey")
            for left in range(290, 1100, 210):
                canvas.rounded_rectangle((left, 100, left + 170, 145), 8, bar)
            yield _write(_write(screen, (20, 90, 150, 500), 20, ink, random), (290, 190, 1200, 760), 17, ink, random)


def _write(
    page: Image.Image, box: tuple[int, int, int, int], size: int, ink: str, random: np.random.Generator
) -> Image.Image:
    left, top, right, bottom = box
    for line in range(top, bottom, round(1.6 * size)):
        length = round((right - left) / (0.5 * size) * random.uniform(0.7, 1))
        words = "".join(random.choice(list(string.ascii_lowercase + " " * 6), length))
        ImageDraw.Draw(page).text((left, line), words, ink, font_size=size)
    return page
