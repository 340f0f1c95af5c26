import json

import pytest
import torch

import artfusion_hf
from artfusion_hf import ArtFusionNetImageProcessor, UserError
from artfusion_hf.inference import runtime

from ..helpers import picture, pixels, run_python, serving, tiny_model
from ..hub_stand_in import hub_handler


def test_a_hub_model_loads_without_its_code(trained, tmp_path):
    picture(0).save(tmp_path / "a.png")
    files, downloads = {path.name: path.read_bytes() for path in trained.iterdir()}, []
    with serving(hub_handler({("museum/styles", "main"): files}, downloads)) as url:
        command = ("-m", "artfusion_hf", "predict", "a.png", "--model", "museum/styles", "--format", "jsonl")
        result = run_python(*command, cwd=tmp_path, HF_ENDPOINT=url, HF_HOME=tmp_path, HF_HUB_CACHE=tmp_path / "hub")
    expected = artfusion_hf.pipeline(trained)(picture(0))[0]
    assert json.loads(result.stdout)["predictions"][0] == pytest.approx(expected, abs=1e-4)
    assert not any(name.endswith(".py") for name in downloads)


def test_another_kind_of_model_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "vit"}')
    with pytest.raises(UserError, match="a vit model"):
        artfusion_hf.load_model(tmp_path)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("preset", ["base", "paper"])
def test_the_fast_path_agrees_with_the_model_and_leaves_it_alone(preset, dtype, monkeypatch):
    monkeypatch.setattr(runtime, "fast_dtype", lambda device: dtype)
    model = tiny_model(preset)
    expected = model(pixels()).logits
    fast = runtime.Runtime(model, ArtFusionNetImageProcessor.from_config(model.config))
    torch.testing.assert_close(fast.logits(fast.features(pixels())), expected, atol=0.05, rtol=0)
    torch.testing.assert_close(model(pixels()).logits, expected, atol=0, rtol=0)
