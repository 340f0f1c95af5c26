"""The built-in model, with its real backbones."""

import csv
import json
import shutil
import zipfile
from pathlib import Path

import pytest
import torch
from PIL import Image

import artfusion_hf
from artfusion_hf.example import DRAWINGS, draw_example
from artfusion_hf.inference.loading import BUILT_IN

from ..helpers import run_python


@pytest.fixture(scope="module")
def classify():
    return artfusion_hf.pipeline(top_k=27)


def moved(first, second):
    scores = {item["label"]: item["score"] for item in first}
    return sum(abs(scores[item["label"]] - item["score"]) for item in second) / 2


def test_it_names_the_style_of_our_example(classify):
    assert classify(draw_example())[0]["label"] == "Pointillism"


def test_both_branches_count(classify):
    inputs = classify.image_processor([draw_example(), draw_example().rotate(90).convert("L")], return_tensors="pt")
    with torch.no_grad():
        features, _ = classify.model.artfusionnet.backbones(**inputs)
        output = classify.model(features=features)
        for branch in (("scale",), ("pooled", "depth")):
            swapped = {name: values.flip(0) if name.startswith(branch) else values for name, values in features.items()}
            assert (classify.model(features=swapped).logits - output.logits).abs().max() > 0.5
    assert output.fusion_weights.sum(dim=1).min() > 0.25
    assert (output.fusion_weights[0] - output.fusion_weights[1]).abs().max() > 0.005


def test_a_scan_and_its_small_copy_get_the_same_answer(classify, shared, tmp_path):
    distances = []
    for scan in sorted((shared / "scans").iterdir())[::2]:
        Image.open(scan).convert("RGB").resize((224, 224), Image.Resampling.BILINEAR).save(tmp_path / "small.jpg")
        distances.append(moved(classify(scan), classify(tmp_path / "small.jpg")))
    assert sum(distances) / len(distances) < 0.08


def test_the_command_and_the_pipeline_read_awkward_files_alike(classify, shared, artfusion):
    folder = shared / "awkward"
    expected = list(csv.DictReader((folder / "expected.csv").read_text(encoding="utf-8").splitlines()))
    status, out, _ = artfusion("predict", folder, "--format", "jsonl", "--top-k", 27)
    records = {Path(record["file"]).name: record for record in map(json.loads, out.splitlines())}
    assert status == 1
    for row in expected:
        record = records[row["file"]]
        if row["same_as"] == "error":
            assert "predictions" not in record
        else:
            assert moved(record["predictions"], records[row["same_as"]]["predictions"]) < 0.2, row["file"]
            assert moved(record["predictions"], classify(str(folder / row["file"]))) < 0.03, row["file"]


def test_120_paintings_teach_it_four_styles(shared, tmp_path):
    corpus = shared / "wikiart27"
    rows = list(csv.DictReader((corpus / "metadata.csv").read_text(encoding="utf-8").splitlines()))
    for style in ("Baroque", "Cubism", "Impressionism", "Ukiyo_e"):
        for split, count in (("train", 30), ("validation", 20)):
            files = [row["file_name"] for row in rows if (row["style"], row["split"]) == (style, split)]
            (tmp_path / split / style).mkdir(parents=True)
            for file in files[:: len(files) // count][:count]:
                shutil.copyfile(corpus / file, tmp_path / split / file)
    artfusion_hf.train(tmp_path / "train", tmp_path / "model")
    metrics = artfusion_hf.evaluate(tmp_path / "validation", tmp_path / "scores", tmp_path / "model")
    assert metrics["num_examples"] == 80
    assert metrics["accuracy"] >= 0.85


def test_a_backbone_that_cannot_be_fetched_is_named_plainly(tmp_path):
    empty = {"HF_HUB_OFFLINE": 1, "HF_HOME": tmp_path, "HF_HUB_CACHE": tmp_path}
    result = run_python("-m", "artfusion_hf", "predict", "a.jpg", check=False, **empty)
    assert result.returncode == 2
    assert result.stderr.startswith(
        "Error: The pretrained backbone timm/convnext_tiny.fb_in22k could not be downloaded"
    )


def test_the_wheel_holds_everything_and_predicts_away_from_the_checkout(tmp_path):
    package = BUILT_IN.parent
    run_python("-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, package.parent)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        sources = [path for path in package.rglob("*") if path.is_file() and path.suffix != ".pyc"]
        assert {str(path.relative_to(package.parent)) for path in sources} <= set(wheel.namelist())
        wheel.extractall(tmp_path)
    assert max(path.stat().st_size for path in BUILT_IN.glob("*/*.safetensors")) < 20e6
    draw_example().save(tmp_path / "a.png")
    assert "Pointillism" in run_python("-m", "artfusion_hf", "predict", "a.png", cwd=tmp_path).stdout.splitlines()[1]


def test_base_turns_away_snapshots_and_blank_pages(classify, shared):
    snapshots = sorted(map(str, (shared / "photos").iterdir()))[::5]
    blank, *results = classify([Image.new("RGB", (600, 800), (250, 247, 238)), *snapshots], details=True)

    assert classify(draw_example(), details=True)["is_artwork"]
    assert not blank["is_artwork"]
    assert sum(result["is_artwork"] for result in results) <= 1


def test_the_built_in_text_image_model_reads_its_text():
    classify = artfusion_hf.pipeline("text-image", top_k=1)
    texts = ["The Virgin and Child with saints, an altarpiece from Florence", "A view of the dunes near Haarlem"]

    assert [ranked[0]["label"] for ranked in classify(text=texts)] == ["religious", "landscape"]
    assert [ranked[0]["label"] for ranked in classify(text=texts, label="school")] == ["Italian", "Dutch"]


def test_base_searches_by_words(tmp_path):
    for name, draw in DRAWINGS.items():
        draw().save(tmp_path / f"{name}.jpg")
    artfusion_hf.build_index(tmp_path, tmp_path / "index")

    assert artfusion_hf.Collection(tmp_path / "index").similar(text="A sailing boat")[0]["file"].endswith("bay.jpg")
