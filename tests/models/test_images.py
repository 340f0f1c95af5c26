import csv
import time
from http.server import BaseHTTPRequestHandler

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from artfusion_hf import ArtFusionNetImageProcessor
from artfusion_hf.models import image_reading, image_sources
from artfusion_hf.models.image_reading import read_image
from artfusion_hf.models.image_sources import ImageReadError

from ..helpers import encoded, picture, serving

PAINTING = picture(0, (170, 90, 60))


def difference(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


def test_awkward_files_look_like_their_references(shared):
    folder = shared / "awkward"
    rows = list(csv.DictReader((folder / "expected.csv").read_text(encoding="utf-8").splitlines()))
    assert len(rows) == 23
    processor = ArtFusionNetImageProcessor()
    for row in rows:
        path = folder / row["file"]
        if row["same_as"] == "error":
            with pytest.raises(ImageReadError):
                processor(path)
            continue
        reference = Image.open(folder / row["same_as"]).convert("RGB")
        assert difference(read_image(path), reference) < 7, path.name
        for source in (path, str(path), path.read_bytes(), Image.open(path), read_image(path)):
            assert difference(processor.square(source), processor.square(reference)) < 6, path.name


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_picture_is_stood_up_once(format, orientation, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = orientation
    turned = PAINTING.copy()
    turned.info["exif"] = exif.tobytes()
    (tmp_path / "file").write_bytes(
        encoded(PAINTING, format, exif=exif.tobytes(), **{"JPEG": {"quality": 95}}.get(format, {}))
    )
    assert difference(read_image(read_image(tmp_path / "file")), ImageOps.exif_transpose(turned)) < 3


def test_a_broken_exif_block_and_profile_are_ignored():
    content = encoded(PAINTING, exif=b"Exif\0\0MM\0*\xff\xff\xff\xffnonsense", icc_profile=b"nonsense")
    assert difference(read_image(content), PAINTING) < 3


@pytest.mark.parametrize("format", ["JPEG2000", "GIF", "HEIF", "AVIF", "BMP"])
def test_other_formats(format):
    assert difference(read_image(encoded(PAINTING, format)), PAINTING) < 3


def test_a_multi_page_tiff_gives_its_first_page():
    content = encoded(PAINTING, "TIFF", save_all=True, append_images=[picture(1, size=(20, 20))])
    assert difference(read_image(content), PAINTING) == 0


@pytest.mark.parametrize(
    ("dtype", "white"), [(np.uint16, 65535), (np.int32, 65535), (np.float32, 1), (np.float32, 255)]
)
def test_deep_greys_keep_their_tones(dtype, white):
    grey = PAINTING.convert("L")
    deep = Image.fromarray((np.asarray(grey) / 255 * white).astype(dtype))
    assert difference(read_image(encoded(deep, "TIFF")), grey.convert("RGB")) < 0.1


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparency_shows_white(mode):
    content = encoded(Image.new(mode, (8, 8)), "PNG", **({"transparency": 0} if mode == "P" else {}))
    assert np.asarray(read_image(content)).min() == 255


@given(st.integers(1, 300), st.integers(1, 300), st.integers(1, 40))
def test_shrinking_in_bands_is_shrinking_whole(width, height, min_side):
    image = picture(1, size=(width, height))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(image_reading, "_BAND_PIXELS", 500)
        assert difference(read_image(image, min_side), image.reduce(max(1, min(width, height) // min_side))) == 0


@given(st.sampled_from(["JPEG", "PNG", "WEBP", "BMP"]), st.floats(0, 0.9))
def test_a_cut_file_is_an_error_and_never_a_blank(format, kept):
    content = encoded(PAINTING, format)
    with pytest.raises(ImageReadError):
        read_image(content[: int(len(content) * kept)])


def test_our_pixel_limit_replaces_pillows_and_leaves_it_in_place(monkeypatch):
    content = encoded(picture(0, size=(400, 300)), "TIFF")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 20_000)
    monkeypatch.setattr(image_reading, "_LARGE_PIXELS", 20_000)
    assert read_image(content, min_side=100).size == (134, 100)
    monkeypatch.setattr(image_reading, "MAX_PIXELS", 100_000)
    with pytest.raises(ImageReadError, match=r"limit of 0\.1 megapixels"):
        read_image(content)
    assert Image.MAX_IMAGE_PIXELS == 20_000


def test_arrays_and_tensors_give_the_same_pixels():
    processor, array = ArtFusionNetImageProcessor(32), np.array(PAINTING)
    expected = processor(PAINTING, return_tensors="pt")["pixel_values"]
    tensor = torch.from_numpy(array).permute(2, 0, 1)
    for source in (array, tensor, tensor[None], [array]):
        torch.testing.assert_close(processor(source, return_tensors="pt")["pixel_values"], expected)


class Gallery(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(404 if self.path == "/missing.jpg" else 200)
        self.end_headers()
        if self.path == "/slow.jpg":
            for _ in range(10):
                self.wfile.write(b"x")
                time.sleep(0.05)
        else:
            self.wfile.write(encoded(PAINTING, "PNG"))

    def log_message(self, *arguments):
        pass


def test_urls_are_read_within_limits(monkeypatch):
    with serving(Gallery) as url:
        assert difference(read_image(f"{url}/café étude.png"), PAINTING) == 0
        with pytest.raises(ImageReadError, match="404"):
            read_image(f"{url}/missing.jpg")
        with pytest.raises(ImageReadError, match=r"longer than the limit|timed out"):
            read_image(f"{url}/slow.jpg", timeout=0.2)
        monkeypatch.setattr(image_sources, "MAX_DOWNLOAD_BYTES", 100)
        with pytest.raises(ImageReadError, match="larger than the limit"):
            read_image(f"{url}/large.png")
