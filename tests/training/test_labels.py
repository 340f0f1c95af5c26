"""Several labels, multi-label targets, roll-ups, ensembles and test-time augmentation."""

import csv
import json

import pytest
import torch
from PIL import ImageOps

import artfusion_hf
from artfusion_hf import Recipe, UserError
from artfusion_hf.inference.predictor import Predictor

from ..helpers import COLOURS, TINY_RECIPE, picture, record

GENRES = {"Baroque": "portrait", "Cubism": "still life", "Pop_Art": "portrait"}
TAGS = {"Baroque": "old; oil", "Cubism": "Oil;modern", "Pop_Art": "modern"}


@pytest.fixture(scope="module")
def table(paintings, tmp_path_factory):
    lines = ["file,style,genre,tags"]
    for index, file in enumerate(sorted(paintings.glob("*/*"))):
        style = file.parent.name
        lines.append(f"{file},{style * (index % 7 > 0)},{GENRES[style] * (index % 3 > 0)},{TAGS[style]}")
    path = tmp_path_factory.mktemp("labels") / "table.csv"
    path.write_text("\n".join(lines))
    return path


@pytest.fixture(scope="module")
def model(table, tiny_recipe):
    labels = {"label": ["style", "genre", "tags"], "multi_label": ["tags"]}
    artfusion_hf.train(table, table.parent / "model", tiny_recipe, epochs=12, **labels)
    return table.parent / "model"


def test_every_label_is_learnt_despite_missing_values(model):
    metrics = record(model, "metrics.json")
    assert sum(record(model)["splits"].values()) == 60
    assert [metrics["accuracy"], *(other["macro_f1"] for other in metrics["other_labels"].values())] == [1, 1, 1]
    assert record(model, "metrics_genre.json")["num_examples"] < record(model, "metrics_tags.json")["num_examples"]


def test_every_entrance_gives_the_other_labels(model, tmp_path, artfusion):
    picture(500, COLOURS["Cubism"]).save(file := tmp_path / "a.png")
    answer = json.loads(artfusion("predict", file, "--model", model, "--format", "jsonl")[1])
    assert {item["label"] for item in answer["other_labels"]["tags"] if item["score"] > 0.5} == {"modern", "oil"}
    (row,) = csv.DictReader(artfusion("predict", file, "--model", model, "--format", "csv")[1].splitlines())
    assert (row["label"], row["genre"]) == ("Cubism", "still life")
    assert "genre: still life" in artfusion("predict", file, "--model", model)[1]
    classify = artfusion_hf.pipeline(model)
    assert [classify(file, label=name)[0]["label"] for name in (None, "Genre")] == ["Cubism", "still life"]


def test_evaluate_finds_the_head_for_a_column(model, table, tmp_path):
    metrics = artfusion_hf.evaluate(table, tmp_path, model, label="genre")
    assert (list(metrics["per_class"]), metrics["accuracy"]) == (["portrait", "still life"], 1)


def test_a_multi_label_target_can_come_first(table, tiny_recipe, tmp_path):
    metrics = artfusion_hf.train(table, tmp_path, tiny_recipe, multi_label=["tags"])
    assert (metrics["multi_label"], metrics["macro_f1"]) == (True, 1)
    scores = [item["score"] for item in artfusion_hf.pipeline(tmp_path)(picture(500, COLOURS["Baroque"]))]
    assert scores[1] > 0.5 > scores[2]


def test_artists_roll_up_to_styles(paintings, tiny_recipe, tmp_path):
    (tmp_path / "artists.csv").write_text('name,genre\nBaroque,Old\nCubism,"Modern,French"\nPop Art,Modern')
    metrics = artfusion_hf.train(paintings, tmp_path / "model", tiny_recipe, roll_up=tmp_path / "artists.csv")
    assert metrics["other_labels"]["style"]["accuracy"] == 1
    classify = artfusion_hf.pipeline(tmp_path / "model")
    parts, styles = (
        {item["label"]: item["score"] for item in classify(picture(0), label=name)} for name in (None, "style")
    )
    expected = {"Old": parts["Baroque"], "French": parts["Cubism"], "Modern": parts["Cubism"] + parts["Pop_Art"]}
    assert styles == pytest.approx(expected, abs=1e-6)


def scores(models, file, tta=False):
    return next(Predictor(models, tta).stream([str(file)]))["label"]


def test_an_ensemble_is_the_mean_of_its_models(trained, model, paintings, tmp_path):
    artfusion_hf.train(paintings, tmp_path / "other", Recipe(**TINY_RECIPE), seed=3, epochs=1)
    picture(0).save(file := tmp_path / "a.png")
    first, second = scores(trained, file), scores(tmp_path / "other", file)
    assert (first - second).abs().max() > 0.01
    torch.testing.assert_close(scores([trained, tmp_path / "other"], file), (first + second) / 2)
    with pytest.raises(UserError, match="same label and classes"):
        Predictor([trained, model])


def test_test_time_augmentation_makes_a_mirror_image_agree(trained, tmp_path):
    image = picture(3, size=(64, 64))
    image.save(first := tmp_path / "a.png")
    ImageOps.mirror(image).save(second := tmp_path / "b.png")
    plain, averaged = (
        (scores(trained, first, tta) - scores(trained, second, tta)).abs().max() for tta in (False, True)
    )
    assert averaged < plain / 3
