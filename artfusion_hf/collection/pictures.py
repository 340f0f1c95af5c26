"""A contact sheet of search results, and a map of the whole collection."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from PIL import Image, ImageOps
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE

from ..errors import UserError
from ..evaluation.plots import STYLE, save_figure, short_label
from ..models.image_reading import read_image
from ..models.image_sources import ImageReadError
from ..outputs import check_output
from ..workers import threaded_map
from .search import Collection

MAX_ON_SHEET = 200
_MAP_WORKS, _MAP_CELLS, _CELL_SIDE, _MAP_COLOURS = 3000, 26, 56, 19


def check_picture(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg", ".pdf", ".svg"):
        raise UserError(f"{path} must end in .png, .jpg, .pdf or .svg.")
    check_output(path, overwrite, as_folder=False)
    path.parent.mkdir(parents=True, exist_ok=True)


def thumbnail(source: Any, side: int) -> Image.Image:
    """A file that has gone since it was indexed is a grey square."""
    try:
        return ImageOps.contain(read_image(source, min_side=side), (side, side))
    except ImageReadError:
        return Image.new("RGB", (side, side), "lightgrey")


def _caption(match: dict[str, Any]) -> str:
    label = short_label(match["label"]) + " (model)" * (match["label_source"] == "model")
    return f"{match['score']:.2f}  {label}\n{short_label(match['artist'] or Path(match['file']).name)}"


@matplotlib.rc_context(STYLE)
def contact_sheet(matches: Sequence[dict[str, Any]], output: Path, query: Any = None) -> None:
    panels = [(query, "The image")] * (query is not None) + [(match["path"], _caption(match)) for match in matches]
    columns = min(6, max(1, len(panels)))
    rows = max(1, math.ceil(len(panels) / columns))
    figure = Figure((2.3 * columns, 2.9 * rows), layout="constrained")
    pictures = threaded_map(lambda panel: thumbnail(panel[0], 320), panels)
    for position, (picture, (_, title)) in enumerate(zip(pictures, panels, strict=True), start=1):
        axes = figure.add_subplot(rows, columns, position)
        axes.imshow(ImageOps.pad(picture, (320, 320), color="white", centering=(0.5, 0)))
        axes.set_title(title, size=8.5)
        axes.set_axis_off()
    save_figure(figure, output, dpi=110)


@matplotlib.rc_context(STYLE)
def draw_map(collection: Collection, output: Path) -> None:
    """t-SNE of the works, or of a sample: as pictures, and beside that as dots coloured by label."""
    if len(collection.works) < 4:
        raise UserError("A map needs at least four works.")
    rows = np.sort(np.random.default_rng(0).permutation(len(collection.works))[:_MAP_WORKS])
    vectors = collection.vectors[rows].astype(np.float32)
    reduced = PCA(min(50, *vectors.shape), random_state=0).fit_transform(vectors)
    places = TSNE(perplexity=min(30, (len(rows) - 1) / 3), max_iter=500, random_state=0).fit_transform(reduced)
    places = (places - places.min(axis=0)) / np.ptp(places, axis=0).clip(1e-9)

    figure = Figure((21, 9.4), layout="constrained")
    as_pictures, as_dots = figure.subplots(1, 2)
    as_pictures.imshow(_mosaic(places, list(collection.works["path"].iloc[rows])))
    labels, sources = zip(*map(collection.label_of, rows), strict=True)
    commonest = [label for label, _ in Counter(labels).most_common(_MAP_COLOURS - 1)]
    palette = np.delete(matplotlib.colormaps["tab20"](np.r_[0:20:2, 1:20:2]), [7, 17], axis=0)  # Grey is for the rest.
    colours = dict(zip(commonest, palette, strict=False))
    as_dots.scatter(
        *places.T,
        c=[colours.get(label, (0.8, 0.8, 0.8, 1)) for label in labels],
        s=min(120, 10 + 12_000 / len(rows)),
        linewidths=0,
    )
    as_dots.set(xlim=(-0.02, 1.02), ylim=(1.02, -0.02), aspect=1)
    key = [Patch(color=colour, label=short_label(label)) for label, colour in colours.items()]
    key += [Patch(color="0.8", label="Others")] * (len(set(labels)) > len(colours))
    figure.legend(handles=key, loc="outside right center", frameon=False, fontsize=12)
    as_pictures.set_title(
        f"{len(rows):,} of {len(collection.works):,} works. Neighbours look alike; long distances mean little.", size=13
    )
    as_dots.set_title(f"By label, of which {sources.count('model'):,} are the model's own", size=13)
    for axes in (as_pictures, as_dots):
        axes.set_axis_off()
    save_figure(figure, output, dpi=130)


def _mosaic(places: np.ndarray, paths: list[str]) -> Image.Image:
    """One work for each cell of a grid that has any."""
    side = min(_MAP_CELLS, math.ceil(1.6 * len(paths) ** 0.5))
    size = _MAP_CELLS * _CELL_SIDE // side
    cells = dict(zip(map(tuple, (places * side).astype(int).clip(0, side - 1).tolist()), paths, strict=True))
    mosaic = Image.new("RGB", (side * size, side * size), "white")
    for (x, y), picture in zip(
        cells, threaded_map(lambda path: thumbnail(path, 2 * size), cells.values()), strict=True
    ):
        mosaic.paste(ImageOps.fit(picture, (size - 2, size - 2)), (x * size, y * size))
    return mosaic
