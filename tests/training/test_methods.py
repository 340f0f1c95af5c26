import math

import numpy as np
import pytest
import torch
from PIL import Image

import artfusion_hf
from artfusion_hf import Recipe, UserError
from artfusion_hf.data.loading import read_corpus
from artfusion_hf.data.options import CorpusOptions
from artfusion_hf.training.augmentation import build_augmentation
from artfusion_hf.training.batches import EpochSampler, mix
from artfusion_hf.training.depthwise import keep_depthwise_in_float32
from artfusion_hf.training.losses import attention_shift, contrastive_loss
from artfusion_hf.training.recipe import BUILT_IN
from artfusion_hf.training.unfreezing import assign_roles
from artfusion_hf.training.unlabelled import unlabelled_rows

from ..helpers import TINY, TINY_RECIPE, picture, pixels, record, tiny_model, weights, write_pictures

BACKBONES = "artfusionnet.backbones."


def train(paintings, folder, **settings):
    artfusion_hf.train(paintings, folder, recipe=Recipe.load(**TINY_RECIPE | {"epochs": 2} | settings))
    return weights(folder)


def test_wide_depthwise_layers_learn_in_float32_and_pass_on_bfloat16():
    network = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 1), torch.nn.Conv2d(4, 4, 5, groups=4))
    keep_depthwise_in_float32(network)
    with torch.autocast("cpu", torch.bfloat16):
        output = network(pixels())
    output.float().square().sum().backward()

    assert output.dtype == torch.bfloat16
    assert [torch.equal(layer.weight.grad, layer.weight.grad.bfloat16().float()) for layer in network] == [True, False]


def changed(first, second):
    assert first.keys() == second.keys()
    return {name for name in first if not torch.equal(first[name], second[name])}


@pytest.fixture(scope="module")
def plain(paintings, tmp_path_factory):
    return train(paintings, tmp_path_factory.mktemp("plain"))


@pytest.mark.parametrize(
    "settings",
    [
        {"optimizer": "sgd"},
        {"schedule": "plateau"},
        {"schedule": "constant"},
        {"label_smoothing": 0.1},
        {"contrastive": 0.5},
        {"mixup": 1.0},
        {"cutmix": 1.0, "mixup": 0.2},
        {"cached_views": 4},
        {"balanced_sampling": 1.0},
        {"augment": ["paper", "randaugment"]},
        {"attention_penalty": 1.0},
        {"warm_start": True},
        {"few_shot": True},
        {"precision": "bf16"},
        {"gradient_accumulation": 2},
    ],
    ids=lambda settings: "-".join(settings),
)
def test_a_method_changes_the_head_and_leaves_frozen_backbones_alone(settings, plain, paintings, tmp_path):
    differences = changed(train(paintings, tmp_path, **settings), plain)
    assert "classifier.weight" in differences
    assert not any(name.startswith(BACKBONES) for name in differences)


def test_full_fine_tuning_moves_every_layer(plain, paintings, tmp_path):
    differences = changed(train(paintings, tmp_path, unfreeze={1: 1}, attention_penalty=1, epochs=3), plain)
    assert {name for name, value in plain.items() if name.startswith(BACKBONES) and value.ndim > 1} <= differences
    assert record(tmp_path)["tuned_backbones"]


def test_blocks_open_only_when_their_epoch_comes(paintings, tmp_path):
    paper = {"preset": "paper", "model": TINY["paper"], "epochs": 1}
    frozen = train(paintings, tmp_path / "frozen", **paper)
    tuned = train(paintings, tmp_path / "tuned", **paper, unfreeze={1: 0.1, 5: 1})
    moved = {name.split(".")[3] for name in changed(tuned, frozen) if name.startswith(BACKBONES)}
    assert moved == {"layer4"}  # Not even the running statistics of the others.


def test_rates_decay_toward_the_input_and_blocks_open_from_the_output():
    recipe = Recipe(unfreeze={1: 0.4, 3: 1}, layer_decay=0.5, backbone_learning_rate=1, learning_rate=2)
    roles = assign_roles(tiny_model(), recipe)
    names = [
        "head.probe",
        "post_layernorm.weight",
        "encoder.layers.1.mlp.fc1.weight",
        "embeddings.patch_embedding.bias",
    ]
    found = [roles[f"{BACKBONES}encoder.{name}"] for name in names]
    assert [(role.first_epoch, role.learning_rate) for role in found] == [(1, 1), (1, 0.5), (3, 0.25), (3, 0.0625)]
    assert roles["classifier.weight"].learning_rate == 2


def test_adapters_are_low_rank_and_are_merged_into_the_saved_model(plain, paintings, tmp_path):
    tuned = train(paintings, tmp_path, unfreeze={1: 0.6}, tune=["encoder"], lora_rank=2, warm_start=True)
    moved = {name for name in changed(tuned, plain) if name.startswith(BACKBONES)}
    assert {name.split(".")[3] for name in moved} == {"encoder", "head"}
    assert not any("layers.0" in name for name in moved)
    assert {int(torch.linalg.matrix_rank(tuned[name] - plain[name], rtol=1e-3)) for name in moved} == {2}


def test_self_supervision_adapts_the_backbones(plain, paintings, tmp_path):
    extra = write_pictures(tmp_path / "extra", [f"{index}.jpg" for index in range(5)], first_seed=900)
    tuned = train(paintings, tmp_path / "out", self_supervised={"images": str(extra), "epochs": 1})
    assert any(name.startswith(BACKBONES) for name in changed(tuned, plain))


def test_self_supervision_never_sees_held_out_pictures_or_artists(paintings, tmp_path):
    corpus = read_corpus(paintings, CorpusOptions())
    test = corpus.rows[corpus.rows["split"] == "test"].iloc[0]
    write_pictures(tmp_path, ["new-painter_1.jpg", f"{test['artist']}_new.jpg"], first_seed=900)
    Image.open(test["image"]).resize((200, 150)).save(tmp_path / "some-copy_1.png")
    training = set(corpus.rows["file"][corpus.rows["split"] == "train"])
    assert set(unlabelled_rows(corpus, str(tmp_path))["file"]) == training | {"new-painter_1.jpg"}


@pytest.mark.parametrize("name", ["paper", "mild", "dihedral", "randaugment", "scanners"])
def test_an_augmentation_varies_and_follows_the_seed(name):
    def variants():
        torch.manual_seed(0)
        return [build_augmentation([name])(picture(0)).tobytes() for _ in range(12)]

    assert variants() == variants()
    assert len(set(variants())) > 3


@pytest.mark.parametrize("settings", [{"mixup": 1}, {"cutmix": 1}])
def test_a_mixed_pictures_share_is_what_it_holds(settings):
    pixels = torch.stack([torch.ones(3, 32, 32), torch.zeros(3, 32, 32)])
    for _ in range(10):
        mixed, share = mix({"pixel_values": pixels}, 2, Recipe(**settings))
        assert mixed["pixel_values"].mean(dim=(1, 2, 3)).tolist() == pytest.approx([share, 1 - share], abs=1e-5)


def test_sampling_covers_every_row_or_evens_out_the_classes():
    chances = torch.tensor([1 / 900] * 900 + [1 / 100] * 100)
    assert set(EpochSampler(chances, Recipe(), 64)) == set(range(1000))
    assert np.mean([row >= 900 for row in EpochSampler(chances, Recipe(balanced_sampling=1), 64)]) == pytest.approx(
        0.5, abs=0.05
    )


def test_the_contrastive_loss_and_attention_shift_on_worked_cases():
    embeddings, classes = torch.tensor([[1.0, 0], [1, 0], [0, 1]]), torch.tensor([0, 0, 1])
    assert contrastive_loss(embeddings, classes[:, None] == classes).item() == pytest.approx(math.exp(-10), rel=0.01)
    attention = torch.tensor([[[[1.0, 0], [0.5, 0.5]]], [[[0.5, 0.5], [0.5, 0.5]]]])
    assert attention_shift(attention).item() == 0.25


@pytest.mark.parametrize("name", sorted({path.stem for path in BUILT_IN.iterdir()} - {"text-image"}))
def test_a_built_in_recipe_trains_and_predicts(name, paintings, tmp_path):
    recipe = Recipe.load(name)
    tiny = {"image_size": 32} if name == "artist-cnn" else TINY[recipe.preset]
    artfusion_hf.train(paintings, tmp_path, Recipe.load(recipe, model=recipe.model | tiny, pretrained=False, epochs=1))
    assert Recipe.load(tmp_path / "recipe.yaml").unfreeze == recipe.unfreeze
    metrics = artfusion_hf.evaluate(paintings, tmp_path / "again", tmp_path)
    assert metrics["ece"] == pytest.approx(record(tmp_path, "metrics.json")["ece"], abs=0.02)


def test_a_tracker_gets_the_run(paintings, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    train(paintings, tmp_path, report_to=["tensorboard"])
    events = EventAccumulator(str(next((tmp_path / "logs").rglob("events.*")))).Reload()
    expected = [entry["validation_accuracy"] for entry in record(tmp_path)["history"]]
    assert [event.value for event in events.Scalars("eval/accuracy")] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": TINY["base"] | {"cnn_name": "no_such_net"}}, "cannot be built"),
        ({"preset": "paper", "model": TINY["paper"], "unfreeze": {1: 1}, "tune": ["encoder"]}, "unfreezes nothing"),
        ({"learning_rate": 1e30, "optimizer": "sgd"}, "diverged"),
        ({"report_to": ["nowhere"]}, "nowhere"),
    ],
)
def test_a_recipe_that_cannot_work_says_why(settings, message, paintings, tmp_path):
    with pytest.raises(UserError, match=message):
        train(paintings, tmp_path, **settings)
