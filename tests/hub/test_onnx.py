import json

import numpy as np
import pytest
import torch

import artfusion_hf
from artfusion_hf.hub.onnx_reader import Classifier

from ..helpers import COLOURS, TINY_ENCODER, picture, pixels, run_python, tiny_model

# Prints the variable as ONNX Runtime will find it, and makes sure that nothing heavy can be imported.
WITHOUT_TORCH = """
import os, runpy, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
sys.modules.update(dict.fromkeys(["torch", "transformers", "artfusion_hf"]))
def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        assert os.environ.get("ORT_DISABLE_TELEMETRY") == "1"  # Failing stops the import, so nothing is ever sent.
        print("telemetry off")
sys.addaudithook(watch)
runpy.run_path("classify.py", run_name="__main__")
"""


def test_the_export_labels_files_as_we_do_without_torch_or_telemetry(trained, tmp_path, artfusion):
    assert artfusion("export", "--model", trained, "--format", "onnx", "--output", tmp_path)[0] == 0
    picture(500, COLOURS["Cubism"]).save(tmp_path / "a.png")

    result = run_python("-c", WITHOUT_TORCH, "a.png", "gone.png", cwd=tmp_path, check=False)

    notice, found, missing = result.stdout.splitlines()
    assert (notice, result.returncode, json.loads(missing)["error"]) == (
        "telemetry off",
        1,
        "no such file or directory",
    )
    expected = artfusion_hf.pipeline(trained)(tmp_path / "a.png")
    assert json.loads(found)["predictions"] == [pytest.approx(item, abs=0.02) for item in expected]
    with torch.no_grad():
        output = artfusion_hf.load_model(trained)(pixels(3))
    names = ["logits", "artwork_margin"]
    for name, values in zip(
        names, Classifier(tmp_path).session.run(names, {"pixel_values": pixels(3).numpy()}), strict=True
    ):
        np.testing.assert_allclose(values, output[name], atol=1e-3)
    assert b"site-packages" not in (tmp_path / "model.onnx").read_bytes()


def test_int8_is_smaller_close_and_independent_of_the_batch(tmp_path, artfusion):
    encoder = TINY_ENCODER | {"hidden_size": 192, "intermediate_size": 256, "num_hidden_layers": 1}
    model = tiny_model(use_cnn=False, encoder_config=encoder)
    model.save_pretrained(tmp_path / "model")
    artfusion("export", "--model", tmp_path / "model", "--format", "onnx", "--int8", "--output", tmp_path / "onnx")
    session, batch = Classifier(tmp_path / "onnx").session, pixels(3) * torch.tensor([0.1, 1, 1]).view(3, 1, 1, 1)

    alone, together = (session.run(["logits"], {"pixel_values": part.numpy()})[0] for part in (batch[:1], batch))

    expected = model(batch).logits.detach().numpy()
    assert np.abs(together - expected).max() < 0.1 * np.ptp(expected)
    np.testing.assert_allclose(alone, together[:1], atol=1e-5)
    content = (tmp_path / "onnx/model.onnx").read_bytes()
    assert b"MatMulInteger" in content
    assert len(content) < 0.5 * (tmp_path / "model/model.safetensors").stat().st_size


def test_a_text_image_model_is_refused(trained_with_text, tmp_path, artfusion):
    status, _, errors = artfusion("export", "--model", trained_with_text, "--format", "onnx", "--output", tmp_path)
    assert (status, "images only" in errors) == (2, True)
