import json
from concurrent.futures import ThreadPoolExecutor
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError

import artfusion_hf

from ..helpers import COLOURS, picture


def client(address, folder):
    return Client(address, verbose=False, analytics_enabled=False, download_files=folder)


def test_eight_users_at_once_get_their_own_results(address, trained, tmp_path):
    files = [tmp_path / f"{seed}.png" for seed in range(8)]
    for seed, file in enumerate(files):
        picture(seed, (60 + 12 * seed, 110, 100)).save(file)

    def visit(file):
        return client(address, tmp_path).predict(handle_file(file), api_name="/classify")[0]["confidences"][0][
            "confidence"
        ]

    with ThreadPoolExecutor(8) as users:
        scores = list(users.map(visit, files))

    expected = [ranked[0]["score"] for ranked in artfusion_hf.pipeline(trained)(list(map(str, files)))]
    assert scores == pytest.approx(expected, abs=1e-3)
    assert len(set(scores)) == 8


def test_a_client_reaches_each_tab_and_hears_of_a_broken_file(address, tmp_path):
    picture(0, COLOURS["Cubism"]).save(tmp_path / "a.tif")
    (tmp_path / "b.jpg").write_text("<html>")
    api, image = client(address, tmp_path), handle_file(tmp_path / "a.tif")

    assert api.predict(image, "gradcam", api_name="/explain")[0].endswith(".jpeg")
    assert api.predict(image, "no 3", "guitar facet collage", api_name="/classify_with_text")[0]["label"] == "Cubism"
    assert api.predict([image], api_name="/classify_many")[1]["data"][0][:2] == ["a.tif", "Cubism"]
    with pytest.raises(AppError, match="not an image"):
        api.predict(handle_file(tmp_path / "b.jpg"), api_name="/classify")


def test_it_is_local_and_serves_no_other_file(address, tmp_path):
    picture(0).save(tmp_path / "private.png")

    assert address.startswith("http://127.0.0.1:")
    assert json.load(urlopen(f"{address}config"))["analytics_enabled"] is False
    with pytest.raises(HTTPError, match="403"):
        urlopen(f"{address}gradio_api/file={tmp_path}/private.png")
    with pytest.raises(AppError):
        client(address, tmp_path).predict({"path": str(tmp_path / "private.png")}, api_name="/classify")
