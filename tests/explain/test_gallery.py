import numpy as np
import pytest
from jinja2 import Environment, PackageLoader, StrictUndefined

from artfusion_hf.evaluation.gallery import error_gallery

from ..helpers import tiny_model, write_pictures

CLASSES = ["<b>Dada", "Cubism", "Pop_Art"]
TRUTH = np.eye(3, dtype=bool)[[0, 0, 1, 2, 2, 2]]
SCORES = np.array([[0.3, 0.6, 0.1], [0.1, 0.8, 0.1], [0.7, 0.2, 0.1], [0, 0, 1], [0.9, 0, 0.1], [0, 0.5, 0.4]])
FILES = [f"{number}.jpg" for number in range(6)]


def render(gallery):
    environment = Environment(
        loader=PackageLoader("artfusion_hf.evaluation", "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["label"] = str
    return environment.get_template("gallery.html.jinja").render(gallery=gallery)


@pytest.mark.parametrize(("overrides", "method"), [({}, "attention"), ({"plain_cnn": True}, "gradcam")])
def test_the_gallery_shows_the_surest_mistakes_and_the_commonest_pairs(tmp_path, overrides, method):
    write_pictures(tmp_path, FILES[:5])  # The last row's file is missing, and the first has no image at all.
    images = [None, *(str(tmp_path / file) for file in FILES[1:])]
    model = tiny_model("fast", id2label=dict(enumerate(CLASSES)), **overrides)
    gallery = error_gallery(model, images, FILES, TRUTH, SCORES, CLASSES)

    assert gallery["method"] == method
    assert [card["file"] for card in gallery["mistakes"]] == ["4.jpg", "1.jpg", "2.jpg"]
    first = gallery["pairs"][0]
    assert (first["classes"], first["count"]) == (CLASSES[:2], 3)
    assert [(*card["true"], card["predicted"]) for card in first["cards"]] == [
        ("<b>Dada", "Cubism"),
        ("Cubism", "<b>Dada"),
    ]
    page = render(gallery)
    assert "&lt;b&gt;Dada" in page and "<b>Dada" not in page
    assert page.count('class="inset"') == 6


def test_there_is_no_gallery_without_mistakes_or_without_images():
    assert error_gallery("never opened", FILES, FILES, TRUTH, TRUTH * 1.0, CLASSES) is None
    assert error_gallery("never opened", [np.nan] * 6, FILES, TRUTH, SCORES, CLASSES) is None
    assert not render(None).strip()
