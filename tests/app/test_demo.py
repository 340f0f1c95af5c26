import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError

from artfusion_hf.app.demo import build_demo

from ..helpers import COLOURS, picture


def test_the_demo_labels_a_painting_and_explains_a_broken_file(trained, tmp_path):
    picture(0, COLOURS["Cubism"]).save(tmp_path / "a.jpg")
    (tmp_path / "b.jpg").write_text("<html>")
    demo = build_demo(trained)
    _, url, _ = demo.launch(server_name="127.0.0.1", prevent_thread_lock=True, quiet=True)
    try:
        client = Client(url, verbose=False, analytics_enabled=False, download_files=tmp_path)
        assert client.predict(handle_file(tmp_path / "a.jpg"), api_name="/classify")[1]["label"] == "Cubism"
        with pytest.raises(AppError, match="not an image"):
            client.predict(handle_file(tmp_path / "b.jpg"), api_name="/classify")
    finally:
        demo.close()
