import json

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.special import softmax

import artfusion_hf
from artfusion_hf.example import draw_example
from artfusion_hf.models.heads import Head
from artfusion_hf.training.conformal import fit_thresholds

from ..helpers import COLOURS, picture, pixels, record

HEAD = Head("style", list("abcdefgh"), False, slice(0, 8))
SHARES = softmax(-0.6 * np.arange(8))


def answers(random, count):
    labels = random.choice(8, count, p=SHARES)
    return softmax(1.5 * (random.normal(size=(count, 8)) + 1.5 * np.eye(8)[labels]) + np.log(SHARES), axis=1), labels


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_sets_cover_new_rows_of_rare_classes_too(seed):
    random = np.random.default_rng(seed)
    (scores, labels), (new_scores, new_labels) = answers(random, 4000), answers(random, 20_000)
    sets = new_scores >= fit_thresholds([HEAD], {"style": scores}, np.eye(8, dtype=bool)[labels], SHARES, 4000)
    covered = sets[np.arange(len(sets)), new_labels]

    assert covered.mean() > 0.88
    assert np.mean([covered[new_labels == label].mean() for label in range(8)]) > 0.87
    assert sets.sum(axis=1).mean() < 5


def test_a_few_artists_cannot_rule_a_class_out():
    scores, labels = answers(np.random.default_rng(0), 500)

    assert fit_thresholds([HEAD], {"style": scores}, np.eye(8, dtype=bool)[labels], SHARES, groups=5) == [0] * 8


def test_both_travel_with_the_model_to_the_command_and_the_pipeline(trained, tmp_path, artfusion):
    picture(500, COLOURS["Cubism"]).save(tmp_path / "a.png")
    Image.new("RGB", (300, 400), "white").save(tmp_path / "b.png")
    out = artfusion("predict", tmp_path, "--model", trained, "--format", "jsonl")[1]
    painting, blank = map(json.loads, out.splitlines())
    results = artfusion_hf.pipeline(trained)([str(tmp_path / "a.png"), str(tmp_path / "b.png")], details=True)

    assert (painting["is_artwork"], blank["is_artwork"], painting["plausible"][0]) == (True, False, "Cubism")
    assert [(result["is_artwork"], result["plausible"]) for result in results] == [
        (line["is_artwork"], line["plausible"]) for line in (painting, blank)
    ]
    assert "may not be an artwork" in artfusion("predict", tmp_path / "b.png", "--model", trained)[1]
    assert record(trained, "metrics.json")["plausible"]["coverage"] >= 0.9


def test_a_text_image_model_has_a_set_for_each_kind_of_row(trained_with_text):
    config = artfusion_hf.load_model(trained_with_text).config.image_config
    classify = artfusion_hf.pipeline(trained_with_text, details=True)
    text_only, both = classify(
        [
            {"text": "no 3 soup comic advert"},
            {"image": picture(500, COLOURS["Cubism"]), "text": "no 3 soup comic advert"},
        ]
    )

    assert set(config.plausible_thresholds) == {"image", "text", "image and text"}
    assert (text_only["plausible"][0], "is_artwork" in text_only, both["is_artwork"]) == ("Pop_Art", False, True)


def test_calibrate_gives_an_older_folder_both_and_changes_no_answer(paintings, tmp_path, request):
    older = request.path.parents[1] / "formats/version-1"
    assert "plausible" not in artfusion_hf.pipeline(older)(picture(0), details=True)

    artfusion_hf.calibrate(paintings, tmp_path, older)

    assert {"plausible", "is_artwork"} < set(artfusion_hf.pipeline(tmp_path)(picture(0), details=True))
    torch.testing.assert_close(*(artfusion_hf.load_model(folder)(pixels()).logits for folder in (older, tmp_path)))
    assert record(tmp_path) == record(older)
    with pytest.raises(artfusion_hf.UserError, match="--overwrite"):
        artfusion_hf.calibrate(paintings, tmp_path, older)


def test_a_model_with_no_encoder_never_vouches_for_a_picture():
    classify = artfusion_hf.pipeline("fast", details=True)
    painting, blank = classify([draw_example(), Image.new("RGB", (300, 400), (250, 250, 246))])

    assert (painting["plausible"][0], "is_artwork" in painting, blank["is_artwork"]) == ("Pointillism", False, False)
