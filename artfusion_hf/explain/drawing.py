"""Overlays, legends and charts, as PIL images. Both colour maps are perceptually uniform."""

import warnings
from collections.abc import Sequence

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable as Scale
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from PIL import Image

from ..errors import UserError

OPACITY = 0.65
LEGEND_WIDTH = 640
_INCHES = 5.6
BLUE, ORANGE = "#2b6cb0", "#c05621"


def colour_scale(values: np.ndarray, is_signed: bool) -> Scale:
    """A signed map runs from blue through black, at zero, to red."""
    if is_signed:
        reach = max(float(np.abs(values).max()), 1e-6)
        return Scale(Normalize(-reach, reach), "berlin")
    low = float(values.min())
    return Scale(Normalize(low, max(float(values.max()), low + 1e-4)), "viridis")


def overlay(painting: Image.Image, values: np.ndarray, scale: Scale, opacity: float = OPACITY) -> Image.Image:
    """The painting fades to grey as the map comes in, so that its own colours are not read as the map's."""
    if not 0 <= opacity <= 1:
        raise UserError(f"The opacity must be from 0 to 1, not {opacity}.")
    faded = Image.blend(painting, painting.convert("L").convert("RGB"), min(1, 2 * opacity))
    return Image.blend(faded, Image.fromarray(scale.to_rgba(values, bytes=True)).convert("RGB"), opacity)


def legend(scale: Scale, title: str, unit: str, ends: tuple[str, str] | None, width: int) -> Image.Image:
    figure = Figure((_INCHES, 1.05), dpi=width / _INCHES)
    bar = figure.colorbar(scale, figure.add_axes((0.04, 0.38, 0.92, 0.14)), orientation="horizontal")
    bar.ax.tick_params(labelsize=8, length=2, pad=2)
    figure.text(0.5, 0.8, title, ha="center", size=min(11, 700 / len(title)), parse_math=False)
    figure.text(0.5, 0.06, unit, ha="center", size=8.5)
    if ends:
        figure.text(0.04, 0.57, f"← {short_label(ends[0])}", size=8.5, parse_math=False)
        figure.text(0.96, 0.57, f"{short_label(ends[1])} →", ha="right", size=8.5, parse_math=False)
    return _rendered(figure)


def fusion_chart(weights: np.ndarray) -> Image.Image:
    figure = Figure((_INCHES, 1.3 + 0.32 * len(weights)), dpi=LEGEND_WIDTH / _INCHES, layout="constrained")
    axes = figure.subplots()
    scales = [f"Scale {number}" for number in range(1, len(weights) + 1)]
    scales = [f"{scales[0]} (finest)", *scales[1:-1], f"{scales[-1]} (coarsest)"] if len(scales) > 1 else ["All scales"]
    branches = (("Texture (CNN)", ORANGE, np.zeros(len(weights))), ("Composition (Transformer)", BLUE, weights[:, 0]))
    for shares, (name, colour, start) in zip(weights.T, branches, strict=True):
        bars = axes.barh(scales, shares, left=start, color=colour, label=f"{name}: {shares.sum():.0%}")
        axes.bar_label(bars, fmt="{:.0%}", label_type="center", color="white", size=8.5)
    axes.invert_yaxis()
    axes.set_xlabel("Fusion weight")
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return _rendered(figure)


def words_chart(words: Sequence[tuple[str, float]], title: str) -> Image.Image:
    names, weights = zip(*words, strict=True)
    figure = Figure((_INCHES, 1.1 + 0.24 * len(words)), dpi=LEGEND_WIDTH / _INCHES, layout="constrained")
    axes = figure.subplots()
    axes.barh(range(len(words)), weights, color=[ORANGE if weight > 0 else BLUE for weight in weights])
    axes.set_yticks(range(len(words)), list(map(short_label, names)))
    axes.axvline(0, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.set_xlabel("Log-odds that the word adds")
    axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(title, size=min(11, 700 / len(title)), parse_math=False)
    return _rendered(figure)


def display_label(label: str) -> str:
    return label.replace("_", " ")


def short_label(label: str) -> str:
    label = "".join(filter(str.isprintable, display_label(label)))
    return label if len(label) <= 27 else f"{label[:26]}…"


def _rendered(figure: Figure) -> Image.Image:
    canvas = FigureCanvasAgg(figure)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas.draw()
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
