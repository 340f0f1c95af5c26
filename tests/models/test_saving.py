import ast
import json
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, AutoImageProcessor, AutoModel, AutoModelForImageClassification

import artfusion_hf
from artfusion_hf import ArtFusionNetConfig, ArtFusionNetForImageClassification, ArtFusionNetImageProcessor
from artfusion_hf.models.configuration_artfusionnet import FUSION_NAMES, PRESETS

from ..helpers import TINY_ENCODER, picture, pixels, run_python, tiny_model

STRANGER = """
import json, sys, torch
sys.modules["artfusion_hf"] = None  # As if it were not installed.
from safetensors.torch import load_file
from transformers import AutoImageProcessor, AutoModel, AutoModelForImageClassification, pipeline

results, pixels = {}, load_file("pixels.safetensors")["pixels"]
for folder in sys.argv[1:]:
    classifier = AutoModelForImageClassification.from_pretrained(folder, trust_remote_code=True)
    results[folder] = {
        "logits": classifier(pixels).logits.tolist(),
        "embedding": AutoModel.from_pretrained(folder, trust_remote_code=True)(pixels).pooler_output.tolist(),
        "size": AutoImageProcessor.from_pretrained(folder, trust_remote_code=True).image_size,
        "score": pipeline("image-classification", model=folder, trust_remote_code=True)("deep.png")[0]["score"],
    }
print(json.dumps(results))
"""


def test_a_folder_loads_in_a_new_process_offline_with_an_empty_cache_and_no_package(tmp_path):
    # BlurPool, like SigLIP, has a buffer that is not saved and must be made again.
    models = {preset: tiny_model(preset) for preset in PRESETS} | {"blur": tiny_model("paper", cnn_name="resnetblur18")}
    for name, model in models.items():
        model.save_pretrained(tmp_path / name)
    save_file({"pixels": pixels()}, tmp_path / "pixels.safetensors")
    grey = picture(0).convert("L")
    grey.convert("I").point(lambda value: value * 257).convert("I;16").save(tmp_path / "deep.png")

    empty = {"HF_HOME": tmp_path / "home", "HF_HUB_CACHE": tmp_path / "hub", "HF_HUB_OFFLINE": 1}
    results = json.loads(run_python("-c", STRANGER, *models, cwd=tmp_path, **empty).stdout)

    for name, model in models.items():
        expected = model(pixels())
        torch.testing.assert_close(torch.tensor(results[name]["logits"]), expected.logits)
        torch.testing.assert_close(torch.tensor(results[name]["embedding"]), expected.embedding)
        assert results[name]["size"] == 64
        shallow = ArtFusionNetImageProcessor.from_config(model.config)(grey, return_tensors="pt")
        assert results[name]["score"] == pytest.approx(model(**shallow).logits.softmax(dim=1).max().item(), abs=1e-5)


@pytest.mark.parametrize("fusion", FUSION_NAMES)
def test_the_auto_classes_load_without_running_the_folders_code(fusion, tmp_path):
    model = tiny_model(fusion=fusion, use_label_prior=True)
    model.label_prior.weight.normal_()
    model.save_pretrained(tmp_path)
    for file in tmp_path.glob("*.py"):
        file.write_text("raise SystemExit('ran')")
    loaded, report = AutoModelForImageClassification.from_pretrained(tmp_path, output_loading_info=True)
    assert not any(report.values())
    torch.testing.assert_close(loaded(pixels()).logits, model(pixels()).logits)
    torch.testing.assert_close(AutoModel.from_pretrained(tmp_path)(pixels()).pooler_output, model(pixels()).embedding)
    assert isinstance(AutoImageProcessor.from_pretrained(tmp_path), ArtFusionNetImageProcessor)


@pytest.mark.parametrize("encoder", ["vit", "deit", "dinov2", "clip_vision_model", "siglip_vision_model"])
def test_the_usual_encoders_load_by_name_at_any_size(encoder, tmp_path):
    sizes = {name: value for name, value in TINY_ENCODER.items() if name != "model_type"}
    original = AutoModel.from_config(AutoConfig.for_model(encoder, patch_size=16, **sizes)).eval()
    original.save_pretrained(tmp_path / "encoder")
    (tmp_path / "encoder/preprocessor_config.json").write_text('{"image_mean": [0, 0, 0], "image_std": [1, 1, 1]}')
    config = ArtFusionNetConfig.from_preset(encoder_name=str(tmp_path / "encoder"), use_cnn=False)
    model = ArtFusionNetForImageClassification.from_backbones(config).eval()
    expected = original((pixels() + 1) / 2)
    pooled = expected.last_hidden_state[:, 0] if encoder in ("vit", "deit") else expected.pooler_output
    torch.testing.assert_close(model.artfusionnet.backbones(pixels())[0]["pooled"], pooled)

    model.save_pretrained(tmp_path / "model")
    output = artfusion_hf.load_model(tmp_path / "model")(pixels(side=96), output_attentions=True)
    torch.testing.assert_close(output.embedding, model(pixels(side=96)).embedding, atol=1e-4, rtol=1e-4)
    assert output.attentions[0].shape[-1] >= 36


def test_a_new_head_starts_fresh_and_the_rest_is_kept(tmp_path):
    model = tiny_model(use_label_prior=True)
    model.save_pretrained(tmp_path)
    loaded = AutoModelForImageClassification.from_pretrained(tmp_path, num_labels=5, ignore_mismatched_sizes=True)
    output = loaded(pixels())
    torch.testing.assert_close(output.embedding, model(pixels()).embedding)
    assert output.logits.shape == (2, 5)
    assert 0 < output.logits.abs().max() < 0.1


@pytest.mark.parametrize("preset", PRESETS)
def test_a_model_is_built_from_its_config_alone(preset, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("transformers.PreTrainedModel.from_pretrained", None)
    monkeypatch.setattr("timm.models._builder.load_pretrained", None)
    with torch.device("meta"):
        model = ArtFusionNetForImageClassification(artfusion_hf.ArtFusionNetConfig.from_preset(preset))
    assert all(parameter.is_meta for parameter in model.parameters())


def test_pretrained_backbones_keep_their_weights(tmp_path):
    import timm

    encoder = tiny_model().artfusionnet.backbones.encoder
    encoder.save_pretrained(tmp_path)
    config = tiny_model(cnn_name="resnet18.a1_in1k", encoder_name=str(tmp_path)).config
    backbones = ArtFusionNetForImageClassification.from_backbones(config).artfusionnet.backbones
    torch.testing.assert_close(backbones.encoder.state_dict(), encoder.state_dict())
    expected = timm.create_model("resnet18.a1_in1k", pretrained=True, features_only=True)
    torch.testing.assert_close(backbones.cnn.state_dict(), expected.state_dict())


def test_model_code_is_flat_and_imports_only_its_siblings():
    folder = Path(artfusion_hf.__file__).parent / "models"
    assert [path for path in folder.rglob("*.py") if path.parent != folder] == []
    nodes = [node for file in folder.glob("*.py") for node in ast.walk(ast.parse(file.read_text()))]
    relative = [node for node in nodes if isinstance(node, ast.ImportFrom) and node.level]
    assert relative
    assert all(node.level == 1 and (folder / f"{node.module}.py").exists() for node in relative)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_model_saves_in_channels_last_compiled_and_under_ddp(preset, tmp_path):
    model = tiny_model(preset)
    expected = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    model.to(memory_format=torch.channels_last)
    compiled = torch.compile(model, backend="eager")
    with torch.no_grad():
        compiled(pixels())
    compiled.save_pretrained(tmp_path / "compiled")
    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    try:
        wrapped = torch.nn.parallel.DistributedDataParallel(model)
        wrapped(pixels(), labels=torch.tensor([0, 1])).loss.backward()
        wrapped.module.save_pretrained(tmp_path / "ddp")
    finally:
        torch.distributed.destroy_process_group()
    for folder in ("compiled", "ddp"):
        torch.testing.assert_close(
            AutoModelForImageClassification.from_pretrained(tmp_path / folder).state_dict(), expected
        )


def test_a_folder_with_missing_weights_is_refused(tmp_path):
    tiny_model().save_pretrained(tmp_path)
    weights = load_file(tmp_path / "model.safetensors")
    del weights["classifier.weight"]
    save_file({name: tensor.clone() for name, tensor in weights.items()}, tmp_path / "model.safetensors")
    with pytest.raises(artfusion_hf.UserError, match=r"lack classifier\.weight"):
        artfusion_hf.load_model(tmp_path)
