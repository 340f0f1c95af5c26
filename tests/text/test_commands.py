import csv
import json
import shutil

import pandas as pd
import pytest
import torch

import artfusion_hf
from artfusion_hf.evaluation.giveaways import Mask, contains_label, names_artist
from artfusion_hf.models.heads import Head
from artfusion_hf.training.text_fitting import fit_weights

from ..helpers import TINY_RECIPE, record, write_pictures


def test_together_they_beat_each_branch(trained_with_text):
    text = record(trained_with_text, "metrics.json")["text"]
    accuracy = {name: scores["accuracy"] for name, scores in text["rules"].items()}

    assert accuracy["learned"] > 0.9 > max(accuracy["image"], accuracy["text"])
    assert record(trained_with_text, "config.json")["text_columns"] == ["Title", "Notes"]
    assert "give the answer away" in (trained_with_text / "report.html").read_text()


def test_evaluate_uses_the_remembered_columns_and_scores_rows_with_holes(trained_with_text, described, tmp_path):
    metrics = artfusion_hf.evaluate(described, tmp_path, trained_with_text, split="all")

    assert (metrics["num_examples"], metrics["num_skipped"]) == (60, 0)
    assert [metrics["text"][f"num_{kind}"] for kind in ("without_image", "without_text", "with_both")] == [6, 6, 48]


def test_rows_that_were_learnt_from_their_text_alone_count_as_seen(trained_with_text, described, tmp_path):
    splits = pd.read_csv(trained_with_text / "splits.csv")
    metrics = artfusion_hf.evaluate(described, tmp_path, trained_with_text, split="all")

    assert len(splits) == 60
    assert metrics["num_leaked"] >= (splits["split"] != "test").sum()


def test_a_catalogue_with_holes_gets_an_answer_a_row(trained_with_text, described, tmp_path, artfusion):
    shutil.copy(described / "2-5.jpg", tmp_path / "a.jpg")
    rows = [
        "a.jpg;no 3 soup comic advert",
        "a.jpg;",
        ";no 3 soup comic advert",
        "gone.jpg;no 3 soup comic advert",
        "gone.jpg;",
        "a.jpg;" + "ab " * 70_000,
    ]
    (tmp_path / "list.csv").write_text("\n".join(["Image;NOTES", *rows]))
    command = ("predict", tmp_path / "list.csv", "--model", trained_with_text, "--format")
    status, out, errors = artfusion(*command, "jsonl")
    both, image, text, broken, nothing, long = map(json.loads, out.splitlines())

    assert both["predictions"][0]["label"] == "Pop_Art"
    for branch, alone, other in (("image", image, "text"), ("text", text, "image")):
        said = both["branches"][branch]
        assert 0 < said["weight"] < 1
        assert alone["predictions"][0]["score"] == pytest.approx(said["score"], abs=0.01)
        assert alone["branches"][other] is None
    assert (broken["predictions"], broken["image_error"]) == (text["predictions"], "no such image")
    assert "no text" in nothing["error"]
    assert "limit" in long["error"]
    assert (status, errors.count("Skipped")) == (1, 3)
    assert "reads Title, which the data lacks" in errors
    table = list(csv.DictReader(artfusion(*command, "csv")[1].splitlines()))
    assert [row["text_label"] for row in table] == ["Pop_Art", "", "Pop_Art", "Pop_Art", "", ""]


def test_text_is_words_for_an_image_and_a_column_for_a_table(trained_with_text, described, tmp_path, artfusion):
    (tmp_path / "words.csv").write_text("Remarks\nno 3 soup comic advert")
    for inputs in (
        [described / "2-5.jpg", "--text", "no 3 soup comic advert"],
        ["--text", "no 3 soup comic advert"],
        [tmp_path / "words.csv", "--text", "remarks"],
    ):
        status, out, _ = artfusion("predict", *inputs, "--model", trained_with_text)
        assert status == 0
        assert "from the text: Pop_Art" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("predict {data}/2-5.jpg --text soup --model {image}", "images only"),
        ("evaluate {data} --text notes --model {image} --output out", "images only"),
        ("predict {data}/metadata.csv --text soup --model {text}", "no column 'soup' for --text"),
        ("predict {data} --model {text} --model {text}", "ensemble"),
        ("train {data} --text style --output out", "both text and a label"),
        ("train {data} --text-encoder multilingual --output out", "Name its columns with --text"),
        ("train {data} --recipe text-image --output out", "Name its columns with --text"),
    ],
)
def test_text_is_never_ignored(
    arguments, message, described, trained, trained_with_text, artfusion, monkeypatch, tmp_path
):
    monkeypatch.chdir(tmp_path)
    status, _, errors = artfusion(*arguments.format(data=described, image=trained, text=trained_with_text).split())

    assert status == 2
    assert message in errors


def test_the_papers_branches_train_and_a_giveaway_is_reported(described, text_encoder, tmp_path):
    data = shutil.copytree(described, tmp_path / "data")
    header, *rows = (data / "metadata.csv").read_text().splitlines()
    hinted = [f"{row},a {row.split(',')[1].replace('_', ' ')}" for row in rows]
    (data / "metadata.csv").write_text("\n".join([f"{header},hint", *hinted]))
    text = {
        "encoder": str(text_encoder),
        "model": {"text_architecture": "textcnn"},
        "epochs": 6,
        "learning_rate": 0.005,
    }
    model = TINY_RECIPE["model"] | {"use_cnn": False, "overlap_patches": True}
    recipe = artfusion_hf.Recipe.load("text-image", model=model, text=text, pretrained=False, epochs=1)
    found = artfusion_hf.train(data, tmp_path / "model", recipe, text="hint")["text"]

    assert found["contains_label"] == found["rules"]["text"]["accuracy"] == 1
    assert found["masked_text"]["accuracy"] == pytest.approx(1 / 3)


def test_the_weights_favour_the_branch_that_is_right_on_new_rows():
    torch.manual_seed(0)
    truth = torch.eye(4)[torch.randint(4, (300,))]
    logits = torch.stack([3 * torch.randn(300, 4), 2 * truth + torch.randn(300, 4)], dim=1).double()
    image, text, _ = fit_weights(Head("a", list("wxyz"), False, slice(0, 4)), logits, truth, torch.zeros(4))

    assert image < 0.1 < 1.5 < text


def test_rows_that_share_a_description_stay_on_one_side(tmp_path):
    write_pictures(tmp_path, [f"{index}.jpg" for index in range(40)])
    rows = [f"{index}.jpg,{'ab'[index % 2]},Panel of altarpiece {index // 4}{' and so on' * 12}" for index in range(40)]
    (tmp_path / "metadata.csv").write_text("\n".join(["file,label,notes", *rows, ",a,Lost in a fire"]))
    parts = artfusion_hf.load_corpus(tmp_path, text="notes").values()

    assert sum(len(set(part["notes"])) for part in parts) == 11
    assert sum(row["image"] is None for part in parts for row in part) == 1


@pytest.mark.parametrize(
    ("text", "label", "expected"),
    [
        ("Two PORTRAITS", "portrait", True),
        ("A still life", "still-life", True),
        ("Life is still", "still-life", False),
        ("An Impressionist", "Impressionism", True),
        ("Signed 1632.", "1601-1650", True),
        ("Signed 1651, no. 16320", "1601-1650", False),
        ("Another", "other", False),
    ],
)
def test_a_label_is_found_in_its_usual_forms(text, label, expected):
    assert contains_label(text, label) == expected


def test_the_mask_removes_classes_painter_and_dates_and_nothing_else():
    text = "Du\u0308rer's German view of the Dutch coast, 1520-21, in the 16th century, by the Elder"
    masked = Mask(["German", "Dutch", "1501-1550"])(text, "DURER, Albrecht the Elder")

    assert names_artist(text, "DURER, Albrecht")
    assert masked.split() == ["'s", "view", "of", "the", "coast,", ",", "in", "the", ",", "by", "the", "Elder"]
