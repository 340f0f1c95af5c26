import json
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from huggingface_hub import HfApi, ModelCard
from transformers import Trainer, TrainingArguments

import artfusion_hf
from artfusion_hf.hub.space import write_launcher

from ..helpers import picture, pixels, run_python, serving, tiny_model
from ..hub_stand_in import hub_handler

STRANGER = """
import base64, importlib.util, json, re, sys
sys.modules["artfusion_hf"] = None  # As if it were not installed.
from huggingface_hub import ModelCard, snapshot_download
from transformers import AutoImageProcessor, AutoModel, AutoModelForImageClassification, AutoProcessor

for repo in sys.argv[1:]:
    exec(re.search("```python(.*?)```", ModelCard.load(repo).text, re.DOTALL)[1])
    folder = snapshot_download(repo)
    inputs = AutoProcessor.from_pretrained(folder, trust_remote_code=True)("painting.jpg", return_tensors="pt")
    for auto in AutoModel, AutoModelForImageClassification:
        model = auto.from_pretrained(folder, trust_remote_code=True)
        model(**inputs)
    model.save_pretrained("again")
    AutoImageProcessor.from_pretrained(folder, trust_remote_code=True)
    spec = importlib.util.spec_from_file_location("handler", "again/handler.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    image = base64.b64encode(open("painting.jpg", "rb").read()).decode()
    request = {"image": image, "text": "A harbour at dawn"} if "text" in repo else image
    print(module.EndpointHandler("again")({"inputs": request, "parameters": {"top_k": 5}}))
"""


@pytest.fixture
def hub(monkeypatch):
    hub = SimpleNamespace(files={}, created={}, drops=[])
    with serving(hub_handler(hub.files, [], hub.created, hub.drops)) as hub.url:
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", hub.url)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_XET", True)
        monkeypatch.setenv("HF_TOKEN", "hf_writer")
        yield hub


def test_a_stranger_loads_what_was_pushed_by_the_cards_snippet(hub, trained, trained_with_text, tmp_path, artfusion):
    picture(0).save(tmp_path / "painting.jpg")
    models = {"museum/image": (trained, {}), "museum/text": (trained_with_text, {"text": "A harbour at dawn"})}
    for repo, (folder, _) in models.items():
        status, out, _ = artfusion("push", repo, "--model", folder)
        assert (status, hub.created[repo]["visibility"]) == (0, "private")
        assert f"{hub.url}/{repo} (private)" in out

    empty = {"HF_ENDPOINT": hub.url, "HF_HOME": tmp_path / "home", "HF_HUB_CACHE": tmp_path / "hub"}
    answers = list(map(eval, run_python("-c", STRANGER, *models, cwd=tmp_path, **empty).stdout.splitlines()))

    for (folder, text), by_card, by_handler in zip(models.values(), answers[::2], answers[1::2], strict=True):
        expected = artfusion_hf.pipeline(folder)(str(tmp_path / "painting.jpg"), **text)
        assert by_card == by_handler
        assert by_card[0] == pytest.approx(expected[0], abs=0.03)


def test_nothing_private_is_uploaded_and_a_dry_run_lists_the_same(hub, trained_with_text, tmp_path, tmp_path_factory):
    folder = shutil.copytree(trained_with_text, tmp_path / "model")
    for name in ("painting.jpg", "optimizer.pt", ".env", "notes.json", "handler.py"):
        (folder / name).write_text("hf_writer")
    planned = artfusion_hf.push("museum/text", folder, dry_run=True)
    assert not hub.files

    artfusion_hf.push("museum/text", folder, public=True, license="cc-by-4.0")

    files = hub.files["museum/text", "main"]
    assert set(files) == set(planned.files) > {"handler.py", "requirements.txt", "confusion_matrix.png", "run.json"}
    for secret in (str(tmp_path_factory.getbasetemp()), "hf_writer", "2-5.jpg", "data:image/jpeg;base64", "Painter 2x"):
        assert [name for name, content in files.items() if secret.encode() in content] == []
    assert all(re.fullmatch(r"[\w-]+==[\d.]+", line) for line in files["requirements.txt"].decode().splitlines()[1:])
    card = ModelCard(files["README.md"].decode()).data
    assert (card.license, card.datasets, card.pipeline_tag) == ("cc-by-4.0", ["described"], "image-classification")
    assert card.eval_results[0].metric_value == round(json.loads(files["metrics.json"])["accuracy"], 4)


@pytest.mark.parametrize(
    ("token", "drops", "message"),
    [
        (None, [], "no Hugging Face token"),
        ("hf_wrong", [], "did not accept your token"),
        ("hf_reader", [], "no permission to write to museum/styles"),
        ("hf_writer", ["/commit/"], "connection to the Hub failed"),
    ],
)
def test_each_failure_gets_a_plain_message(token, drops, message, hub, trained, artfusion, monkeypatch, tmp_path):
    monkeypatch.setenv("HF_TOKEN", token or "")
    monkeypatch.setattr("huggingface_hub.constants.HF_TOKEN_PATH", str(tmp_path / "none"))
    monkeypatch.setattr("huggingface_hub.utils._http.time.sleep", lambda seconds: None)
    hub.drops += drops
    status, _, errors = artfusion("push", "museum/styles", "--model", trained)

    assert status == 2
    assert message in errors
    assert not any(hub.files.values())


def test_an_existing_public_repository_takes_nothing_unasked(hub, trained, artfusion):
    hub.files["museum/styles", "main"] = {}
    status, _, errors = artfusion("push", "museum/styles", "--model", trained)

    assert (status, hub.files["museum/styles", "main"]) == (2, {})
    assert "--public" in errors


def test_a_space_carries_the_package_and_its_model(hub, trained):
    artfusion_hf.push("museum/demo", trained, space=True)

    files = hub.files["museum/demo", "main"]
    assert hub.created["museum/demo"].items() >= {"type": "space", "sdk": "gradio", "visibility": "private"}.items()
    assert {"app.py", "artfusion_hf/app/demo.py", "model/model.safetensors"} <= set(files)
    assert not any(name.endswith((".pyc", "report.html")) for name in files)
    assert b"artfusion" not in files["requirements.txt"]


def test_spaces_app_is_what_push_uploads(tmp_path):
    write_launcher(tmp_path)

    for file in tmp_path.iterdir():
        kept = Path(__file__).parents[2] / "spaces_app" / file.name
        assert re.sub(r"\d[\d.]+", "", kept.read_text("utf-8")) == re.sub(r"\d[\d.]+", "", file.read_text("utf-8"))


def test_trainers_own_push_leaves_out_what_is_private(hub, trained, tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.trainer.hf_api", HfApi)
    folder = shutil.copytree(trained, tmp_path / "model", ignore=shutil.ignore_patterns(".gitignore"))
    arguments = TrainingArguments(folder, max_steps=1, use_cpu=True, push_to_hub=True, hub_model_id="museum/plain")
    rows = [{"pixel_values": image, "labels": torch.tensor(0)} for image in pixels()]
    trainer = Trainer(tiny_model(), arguments, train_dataset=rows)
    trainer.train()
    trainer.push_to_hub()

    files = hub.files["museum/plain", "main"]
    assert {"model.safetensors", "handler.py"} <= set(files)
    assert not {"report.html", "predictions.csv", "splits.csv", "training_args.bin"} & set(files)


def test_saving_and_exporting_keep_what_the_user_has(trained, tmp_path, artfusion):
    for name in ("requirements.txt", ".gitignore"):
        (tmp_path / name).write_text("mine")
    tiny_model().save_pretrained(tmp_path)

    assert (tmp_path / "requirements.txt").read_text() == "mine"
    assert (tmp_path / ".gitignore").read_text().startswith("mine\n")
    assert artfusion("export", "--model", trained, "--output", trained, "--overwrite")[0] == 2
    assert artfusion("export", "--model", tmp_path, "--output", tmp_path / "bare")[0] == 0
    assert "has no results" in (tmp_path / "bare/README.md").read_text()


@pytest.mark.parametrize(
    "image", ["painting.jpg", {"image": "painting.jpg"}, {"IMAGE": "painting.jpg"}, ["painting.jpg"]]
)
def test_an_endpoint_takes_no_path(image, tmp_path, monkeypatch):
    from artfusion_hf.models.handler import EndpointHandler

    monkeypatch.setattr("transformers.pipeline", lambda *arguments, **settings: print)
    with pytest.raises(ValueError, match="base64"):
        EndpointHandler()({"inputs": image})
