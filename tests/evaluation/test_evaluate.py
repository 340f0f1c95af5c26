import base64
import csv
import json
import re
import shutil
from xml.etree import ElementTree

import pytest

import artfusion_hf
from artfusion_hf import UserError

from ..helpers import COLOURS, make_class_folders, picture, run_python


def predictions(folder):
    return list(csv.DictReader((folder / "predictions.csv").read_text(encoding="utf-8").splitlines()))


def test_evaluating_the_training_corpus_scores_only_its_test_part_offline(trained, paintings, tmp_path):
    command = ("-m", "artfusion_hf", "evaluate", paintings, "--model", trained, "--output", tmp_path / "out")
    run_python(*command, HF_HUB_OFFLINE=1, HF_HOME=tmp_path / "empty")
    ours, trainings = predictions(tmp_path / "out"), predictions(trained)
    assert [(row["file"], row["prediction"]) for row in ours] == [(row["file"], row["prediction"]) for row in trainings]
    assert [float(row["score"]) for row in ours] == pytest.approx([float(row["score"]) for row in trainings], abs=0.02)


def test_seen_images_are_flagged_and_the_clean_score_is_given(trained, paintings, tmp_path):
    metrics = artfusion_hf.evaluate(paintings, tmp_path, trained, split="all")
    assert (metrics["num_examples"], metrics["num_leaked"], metrics["clean"]["num_examples"]) == (60, 52, 8)
    assert "Clean rows (8)" in (tmp_path / "report.html").read_text()


def test_given_splits_that_leak_get_both_scores(trained, tmp_path):
    data = make_class_folders(tmp_path / "data/train", per_class=4, first_seed=100).parent
    (data / "test/Cubism").mkdir(parents=True)
    picture(200, COLOURS["Cubism"]).save(data / "test/Cubism/painter-1x0_again.jpg")
    picture(201, COLOURS["Baroque"]).save(data / "test/Cubism/new-painter_mislabelled.jpg")
    metrics = artfusion_hf.evaluate(data, tmp_path / "out", trained)
    assert (metrics["accuracy"], metrics["clean"]["accuracy"]) == (0.5, 0)
    assert metrics["split_method"].startswith("as given")


def test_classes_match_by_name_and_what_cannot_be_scored_is_counted(trained, tmp_path, artfusion):
    data = make_class_folders(tmp_path / "data", per_class=3, first_seed=100)
    (data / "Baroque").rename(data / "Rococo")
    (data / "Pop_Art").rename(data / "pop art")
    (data / "Cubism/broken.jpg").write_text("<html>")
    status, _, errors = artfusion("evaluate", data, "--model", trained, "--output", tmp_path / "out")
    metrics = json.loads((tmp_path / "out/metrics.json").read_text())
    assert (status, metrics["accuracy"], metrics["num_examples"], metrics["num_skipped"]) == (1, 1, 6, 4)
    assert "broken.jpg" in errors
    assert "no class Rococo" in errors
    assert "broken.jpg" in (tmp_path / "out/report.html").read_text()


def test_a_split_or_label_that_cannot_be_scored_is_refused(trained, paintings, tmp_path):
    with pytest.raises(UserError, match="train, validation, test, all"):
        artfusion_hf.evaluate(paintings, tmp_path, trained, split="holdout")
    with pytest.raises(UserError, match="knows none of the classes"):
        artfusion_hf.evaluate(paintings, tmp_path, trained, label="artist")


def test_the_report_is_self_contained_and_users_text_stays_text(paintings, tiny_recipe, tmp_path):
    data = shutil.copytree(paintings, tmp_path / "data")
    (data / "Baroque").rename(data / "<script>alert(1)&$x^{$|浮世絵")
    (data / "Cubism").rename(data / "=SUM(A1)")
    artfusion_hf.train(data, tmp_path / "out", recipe=tiny_recipe, epochs=2)
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    sources = re.findall(r'(?:src|href)="([^#][^"]*)"', page)
    pictures = [base64.b64decode(source.removeprefix("data:image/svg+xml;base64,")) for source in sources]
    texts = ["".join(ElementTree.fromstring(svg).itertext()) for svg in pictures]
    assert ["<script>alert(1)&$x^{$|浮世絵" in text for text in texts] == [True, True, False]
    assert "'=SUM(A1)" in {row["label"] for row in predictions(tmp_path / "out")}
    assert r"| \<script\>alert(1)\&\$x^{\$\|浮世絵 |" in (tmp_path / "out/README.md").read_text(encoding="utf-8")
