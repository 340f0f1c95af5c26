"""A student copies its teacher, sees nothing that is held out, and is an ordinary model."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import artfusion_hf
from artfusion_hf import ArtFusionNetImageProcessor
from artfusion_hf.data.fingerprints import file_digest
from artfusion_hf.inference.provenance import seen_digests
from artfusion_hf.models.heads import Head, all_heads
from artfusion_hf.training.distill import distill
from artfusion_hf.training.distill_objective import DistillObjective, divergence
from artfusion_hf.training.distill_recipe import DistillRecipe
from artfusion_hf.training.distill_views import compress, crop
from artfusion_hf.training.unlabelled import namesakes

from ..helpers import COLOURS, TINY, picture, pixels, record, tiny_model, weights, write_pictures
from .test_faults import assert_same_run, fail_on_call

STUDENT = {"model": TINY["fast"], "pretrained": False, "epochs": 2, "precision": "fp32"}


def recipe(**settings):
    return DistillRecipe(**STUDENT | settings)


@pytest.mark.parametrize(("online", "label"), [(False, "Cubism"), (True, None)])
def test_a_student_learns_from_the_teacher_and_not_from_the_labels(online, label, trained, paintings, tmp_path):
    rows = pd.read_csv(trained / "splits.csv")
    rows["label"] = rows["file"].str.split("/").str[0]
    rows.loc[rows["split"] == "train", "label"] = label
    rows.assign(file=[paintings / file for file in rows["file"]]).drop(columns="digest").to_csv(tmp_path / "wrong.csv")
    settings = recipe(online=online, epochs=4, passes=3, learning_rate=0.01)
    metrics = distill(tmp_path / "wrong.csv", tmp_path / "out", trained, recipe=settings)
    assert metrics["accuracy"] > 0.8 and metrics["num_leaked"] == 0
    assert artfusion_hf.pipeline(tmp_path / "out")(picture(999, COLOURS["Pop_Art"]))[0]["label"] == "Pop_Art"


def test_an_interrupted_run_ends_as_an_unbroken_one(trained, paintings, tmp_path, monkeypatch):
    settings = recipe(online=True, passes=1)
    distill(paintings, tmp_path / "unbroken", trained, recipe=settings)
    fail_on_call(monkeypatch, DistillObjective, "training_loss", 5, KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        distill(paintings, tmp_path / "broken", trained, recipe=settings)
    monkeypatch.undo()
    fail_on_call(monkeypatch, DistillObjective, "training_loss", 4, AssertionError("the first epoch ran again"))
    distill(paintings, tmp_path / "broken", trained, recipe=settings)
    assert_same_run(tmp_path / "unbroken", tmp_path / "broken")


def test_the_command_uses_unlabelled_images_and_records_them(artfusion, trained, paintings, tmp_path):
    splits = pd.read_csv(trained / "splits.csv")
    held_out = splits["file"][splits["split"] == "test"].iloc[0]
    namesake = Path(held_out).name.partition("_")[0].upper()
    first = write_pictures(tmp_path / "first", ["new-one_1.jpg", "new-two_1.jpg", f"{namesake}_new.jpg"], 900)
    second = write_pictures(tmp_path / "second", ["a.jpg", "b.jpg"], 910)
    shutil.copy(paintings / held_out, second / "copy.jpg")
    (second / "broken.jpg").write_bytes(b"no picture")
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(STUDENT))
    out = tmp_path / "out"
    arguments = "distill", paintings, "--teacher", trained, "--recipe", tmp_path / "recipe.yaml", "--output", out
    status, printed, errors = artfusion(*arguments, "--unlabelled", first, "--unlabelled", second, "--epochs", 1)
    assert status == 1 and "broken.jpg" in errors and "accuracy" in printed
    images = (splits["split"] == "train").sum() + 4
    sources = {"teacher": "tiny", "teacher_data": "paintings", "unlabelled": ["first", "second"]}
    assert record(out)["distillation"] == sources | {"images": images}
    assert len(seen_digests(out) - seen_digests(trained)) == 4
    assert "tiny" in (out / "README.md").read_text() and (out / "report.html").is_file()
    assert DistillRecipe.load(out / "recipe.yaml").epochs == 1
    assert artfusion(*arguments)[0] == 2


def test_a_student_keeps_every_output_and_owns_up_to_what_its_teacher_saw(paintings, tmp_path):
    """The teacher has another image size, a class and a label that the data lacks, and has seen all of the data."""
    classes = dict(enumerate(["Rococo", "Cubism", "baroque"]))
    labels = {"label_name": "style", "extra_labels": [["mood", ["calm", "wild"]]], "multi_label": ["mood"]}
    tiny_model("fast", image_size=96, id2label=classes, **labels).save_pretrained(tmp_path / "teacher")
    digests = [file_digest(str(path)) for path in paintings.rglob("*.jpg")]
    pd.DataFrame({"digest": digests, "split": "train"}).to_csv(tmp_path / "teacher" / "splits.csv")
    settings = recipe(online=True, epochs=1, passes=1)
    metrics = distill(paintings, tmp_path / "out", tmp_path / "teacher", recipe=settings)
    student = artfusion_hf.load_model(tmp_path / "out")
    assert all_heads(student.config) == all_heads(artfusion_hf.load_model(tmp_path / "teacher").config)
    assert student(pixels()).all_logits.isfinite().all() and "hints.weight" not in weights(tmp_path / "out")
    assert metrics["num_leaked"] == metrics["num_examples"] > 0
    assert metrics["num_skipped"] > 0  # The held-out Pop Art.


@pytest.mark.parametrize(
    ("names", "settings", "message"),
    [
        ([f"{index}.jpg" for index in range(8)], {}, "go after --unlabelled"),
        ([f"{kind}/{index}.jpg" for kind in ("cat", "dog") for index in range(8)], {}, "knows none of the classes"),
        (["a.jpg"], {"label_smoothing": 0.1}, "label_smoothing is a setting of train"),
        (["a.jpg"], {"temperature": 0}, "temperature"),
    ],
)
def test_what_cannot_be_distilled_is_refused(names, settings, message, artfusion, trained, tmp_path):
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(STUDENT | settings))
    arguments = "--teacher", trained, "--recipe", tmp_path / "recipe.yaml", "--output", tmp_path / "out"
    status, _, errors = artfusion("distill", write_pictures(tmp_path / "data", names), *arguments)
    assert status == 2 and message in errors and not (tmp_path / "out").exists()


def test_artists_are_recognised_as_other_catalogues_write_them():
    held_out = ["vincent-van-gogh", "william-turner", "wassily-kandinsky", "mihaly-munkacsy"]
    same = {"GOGH, Vincent van", "TURNER, Joseph Mallord William", "Vasiliy_Kandinskiy", "Munkácsy"}
    assert namesakes([*same, "Jan van Eyck", "William Blake"], held_out) == same


@given(st.integers(0, 99), st.booleans(), st.floats(0.5, 8))
def test_the_divergence_is_least_at_the_teachers_answer(seed, is_multi_label, temperature):
    teacher, other = torch.randn(2, 4, 5, generator=torch.Generator().manual_seed(seed))
    head = Head("style", list("abc"), is_multi_label, slice(1, 4))
    assert divergence(head, teacher, teacher, temperature) == 0 < divergence(head, other, teacher, temperature)
    # Only a choice of one class is blind to a shift of all the logits.
    assert (divergence(head, teacher + 1, teacher, temperature) > 1e-3) == is_multi_label


@given(st.integers(0, 99), st.floats(0.4, 1))
def test_a_crop_lies_within_the_picture_and_is_large_enough(seed, smallest):
    torch.manual_seed(seed)
    ramp = torch.linspace(-1, 1, 32)
    places = torch.stack(torch.meshgrid(ramp, ramp, indexing="ij")).expand(8, 2, 32, 32)
    crops = crop(places, smallest)
    assert (crops.amax(dim=(2, 3)) - crops.amin(dim=(2, 3)) > 2 * smallest - 0.05).all()
    assert (crops[:, 0, 2:-2].diff(dim=1) > 0).all()  # Beyond an edge, rows would repeat.


@given(st.integers(0, 99), st.sampled_from([40, 75, 90]), st.sampled_from([48, 60]))
def test_compression_on_the_device_is_pillows(seed, quality, side):
    grain = np.random.default_rng(seed).normal(0, 12, (side, side, 3))
    image = Image.fromarray((np.asarray(picture(seed, size=(side, side))) + grain).clip(0, 255).astype(np.uint8))
    clean, marked = (
        ArtFusionNetImageProcessor(side, level)(image, return_tensors="pt")["pixel_values"] for level in (None, quality)
    )
    assert (compress(clean, quality) - marked).abs().mean() < 0.3 * (clean - marked).abs().mean()
