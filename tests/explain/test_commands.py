import numpy as np
import pytest
import torch
from PIL import Image

from artfusion_hf.cli.explain import METHOD_NAMES
from artfusion_hf.explain.faithfulness import deletion_and_insertion, mean_with_interval
from artfusion_hf.explain.methods import METHODS

from ..helpers import COLOURS, picture, record


@pytest.fixture
def painting(tmp_path):
    picture(0, COLOURS["Cubism"], (60, 100)).save(tmp_path / "painting.png")
    return tmp_path / "painting.png"


def test_explain_writes_a_picture_and_a_map_for_each_method(artfusion, trained, painting, tmp_path):
    out = tmp_path / "why"
    arguments = "explain", painting, "--model", trained, "--output", out
    status, stdout, stderr = artfusion(*arguments, "--method", "attention", "--method", "lime", "--samples", 16)
    assert status == 0 and stdout.startswith("Cubism: ") and "16/16" in stderr
    for name in ("attention", "lime"):
        assert np.load(out / f"{name}.npy").shape == (100, 60)
        with Image.open(out / f"{name}.png") as drawn:
            assert drawn.height > drawn.width
    assert np.sum(list(record(out, "explanation.json")["fusion_weights"].values())) == pytest.approx(1)
    assert (out / "fusion.png").exists()
    assert artfusion(*arguments)[0] == 2
    assert "Baroque (" in artfusion(*arguments, "--overwrite", "--target", "baroque", "--against", "Cubism")[1]
    assert METHOD_NAMES.startswith(", ".join(METHODS))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--method", "magic"], "Choose from: gradcam"), (["--target", "Dada"], "Pop_Art"), ([], "Cannot read")],
)
def test_a_mistake_is_named_and_nothing_is_written(artfusion, trained, painting, tmp_path, arguments, message):
    image = painting if arguments else tmp_path / "missing.jpg"
    status, _, stderr = artfusion("explain", image, "--model", trained, "--output", tmp_path / "why", *arguments)
    assert status == 2 and message in stderr
    assert not (tmp_path / "why").exists()


def test_faithfulness_compares_each_method_with_both_rivals(artfusion, trained, paintings, tmp_path):
    options = "--model", trained, "--output", tmp_path, "--paintings", 6, "--steps", 3
    status, stdout, _ = artfusion("faithfulness", paintings, *options, "--method", "gradcam")
    results = record(tmp_path, "faithfulness.json")
    assert status == 0 and "gradcam" in stdout and results["num_examples"] == 6
    gradcam = results["methods"]["gradcam"]
    assert gradcam["score"] == pytest.approx(gradcam["insertion"] - gradcam["deletion"], abs=1e-6)
    for rival in ("random", "saliency"):
        lead = gradcam[f"over_{rival}"]
        assert lead["mean"] == pytest.approx(gradcam["score"] - results["methods"][rival]["score"], abs=1e-6)
        assert lead["interval"][0] < lead["mean"] < lead["interval"][1]


def test_a_true_map_scores_best_and_its_opposite_worst(explainer):
    question = explainer.ask(picture(0), "Baroque")

    def sure_while_the_left_quarter_is_sharp(masks):
        return torch.nn.functional.pad(60 * masks[..., :16].all(dim=(1, 2))[:, None] - 30.0, (0, 2))

    question.logits_showing = sure_while_the_left_quarter_is_sharp
    rightwards = torch.arange(64.0).expand(64, 64)
    areas = deletion_and_insertion(question, torch.stack([-rightwards, rightwards]), steps=4)
    np.testing.assert_allclose(areas, [[1 / 8, 7 / 8], [7 / 8, 1 / 8]], atol=1e-6)


def test_paintings_by_one_artist_do_not_narrow_the_interval():
    values, artists = np.random.default_rng(0).normal(size=12), np.arange(12)
    repeated = mean_with_interval(values.repeat(9), artists.repeat(9))
    assert repeated["interval"] == pytest.approx(mean_with_interval(values, artists)["interval"])
    assert mean_with_interval(values, artists % 2)["interval"] is None
