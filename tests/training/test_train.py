import csv
import shutil

import numpy as np
import pytest
import torch
from huggingface_hub import ModelCard

import artfusion_hf
from artfusion_hf import Recipe, UserError

from ..helpers import TINY, TINY_RECIPE, picture, record, weights, write_pictures


def test_a_run_leaves_a_good_model_with_its_card_and_report(trained, paintings):
    metrics, card = record(trained, "metrics.json"), ModelCard.load(trained / "README.md")
    assert (metrics["split"], metrics["accuracy"], metrics["num_examples"]) == ("test", 1, 8)
    assert card.data.eval_results[0].metric_value == metrics["accuracy"]
    assert Recipe.load(trained / "recipe.yaml").batch_size == 16
    kinds = {"", ".csv", ".html", ".json", ".md", ".png", ".py", ".safetensors", ".txt", ".yaml"}
    assert {path.suffix for path in trained.iterdir()} == kinds
    assert not any(str(paintings.parent).encode() in path.read_bytes() for path in trained.iterdir())


def test_the_same_seed_gives_the_same_model_from_the_cache(trained, paintings, tmp_path):
    artfusion_hf.train(paintings, tmp_path, recipe=trained / "recipe.yaml")
    assert record(tmp_path)["images_cached"] == 0
    torch.testing.assert_close(weights(tmp_path), weights(trained), rtol=0, atol=0)


def test_test_rows_have_no_effect_on_the_model(trained, paintings, tiny_recipe, tmp_path):
    data = shutil.copytree(paintings, tmp_path / "data")
    rows = list(csv.DictReader((trained / "splits.csv").read_text().splitlines()))
    (data / "metadata.csv").write_text("\n".join(["file,split", *(f"{row['file']},{row['split']}" for row in rows)]))
    for seed, row in enumerate(rows):
        if row["split"] == "test":
            picture(1000 + seed, (250, 250, 0)).save(data / row["file"])
    artfusion_hf.train(data, tmp_path / "out", recipe=tiny_recipe)
    assert record(tmp_path / "out")["images_cached"] == 8  # A changed image is never read from the cache.
    torch.testing.assert_close(weights(tmp_path / "out"), weights(trained), rtol=0, atol=0)


@pytest.mark.parametrize("change", [{"seed": 7}, {"model": TINY["base"] | {"jpeg_quality": 90}}])
def test_other_weights_or_preprocessing_never_reuse_features(change, trained, paintings, tmp_path):
    artfusion_hf.train(paintings, tmp_path, recipe=Recipe(**TINY_RECIPE | change), epochs=1)
    assert record(tmp_path)["images_cached"] == 60


def test_training_stops_early_and_keeps_the_best_epoch(tmp_path):
    data = write_pictures(tmp_path / "noise", [f"{'AB'[index % 2]}/{index}.jpg" for index in range(80)])
    recipe = Recipe(**TINY_RECIPE | {"epochs": 40, "patience": 3, "learning_rate": 0.03})
    artfusion_hf.train(data, tmp_path / "model", recipe=recipe)
    run = record(tmp_path / "model")
    assert len(run["history"]) == run["best_epoch"] + 3 < 40

    artfusion_hf.evaluate(data, tmp_path / "scores", tmp_path / "model", split="validation")
    rows = list(csv.DictReader((tmp_path / "scores/predictions.csv").read_text().splitlines()))
    right = np.array([float(row["score"]) if row["correct"] == "True" else 1 - float(row["score"]) for row in rows])
    loss = np.log1p(
        ((1 - right) / right) ** run["calibration"]["label"]["temperature"]
    ).mean()  # Undoes the calibration.
    assert loss == pytest.approx(run["history"][run["best_epoch"] - 1]["validation_loss"], abs=0.02)


@pytest.mark.parametrize(
    ("preset", "switches"), [("paper", {}), ("fast", {}), ("paper", {"use_cnn": False}), ("base", {"use_cnn": False})]
)
def test_other_presets_and_ablations_learn(preset, switches, paintings, tmp_path):
    recipe = Recipe(**TINY_RECIPE | {"preset": preset, "model": TINY[preset] | switches})
    artfusion_hf.train(paintings, tmp_path, recipe=recipe)
    history = record(tmp_path)["history"]
    assert history[-1]["train_loss"] < history[0]["train_loss"]


def test_broken_images_and_tiny_classes_do_not_end_a_run(paintings, tiny_recipe, tmp_path, artfusion):
    data = shutil.copytree(paintings, tmp_path / "data")
    write_pictures(data, ["Rare/lone-painter_1.jpg", "Rare/lone-painter_2.jpg"], first_seed=300)
    (data / "Cubism/cut.jpg").write_bytes(next(data.glob("Cubism/*")).read_bytes()[:700])
    status, out, errors = artfusion("train", data, "--output", tmp_path / "out", "--recipe", tiny_recipe, "--epochs", 2)
    assert status == 1
    assert "Skipped Cubism/cut.jpg" in errors
    assert "not scored: Rare" in errors
    assert "accuracy" in out.splitlines()[0]
    assert record(tmp_path / "out", "metrics.json")["num_skipped"] == 1
    assert "Rare" in record(tmp_path / "out", "config.json")["label2id"]


def test_training_sees_awkward_files_as_prediction_does(shared, tmp_path, tiny_recipe):
    files = sorted(path for path in (shared / "awkward").iterdir() if path.suffix != ".csv")
    lines = [f'"{path}",{"AB"[i % 2]},{split}' for split in ("train", "val", "test") for i, path in enumerate(files)]
    (tmp_path / "list.csv").write_text("\n".join(["file,label,split", *lines]), encoding="utf-8")
    artfusion_hf.train(tmp_path / "list.csv", tmp_path / "out", recipe=tiny_recipe)
    rows = list(csv.DictReader((tmp_path / "out/predictions.csv").read_text(encoding="utf-8").splitlines()))
    answers = artfusion_hf.pipeline(tmp_path / "out")([row["file"] for row in rows])
    assert len(rows) == 24
    assert [float(row["score"]) for row in rows] == pytest.approx([best["score"] for best, _ in answers], abs=0.02)


@pytest.mark.parametrize(
    ("files", "message"),
    [(["a.jpg"], "a folder per class"), (["A/a.jpg", "A/b.jpg"], "has 1"), (["A/a.jpg", "B/b.jpg"], "for validation")],
)
def test_too_little_data_is_refused_and_leaves_nothing(files, message, tmp_path):
    with pytest.raises(UserError, match=message):
        artfusion_hf.train(write_pictures(tmp_path / "data", files), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("epoch: 3", "epoch: Extra"),
        ("model: {fusoin: gated}", "fusoin"),
        ("epochs: 0", "epochs"),
        ("a: [", "Cannot read"),
    ],
)
def test_a_faulty_recipe_is_refused(text, message, tmp_path):
    (tmp_path / "recipe.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        Recipe.load(tmp_path / "recipe.yaml")


def test_the_schedule_follows_the_size_of_the_corpus():
    sized = [Recipe().sized_for(images, classes=4) for images in (70, 7000, 70_000)]
    settings = [(recipe.few_shot, recipe.batch_size, recipe.epochs) for recipe in sized]
    assert settings == [(True, 16, 26), (False, 128, 8), (False, 128, 5)]
