"""The tuned CPU path, on tiny models that are just wide enough for int8."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from artfusion_hf import ArtFusionNetImageProcessor, UserError
from artfusion_hf.inference import plan_cache, runtime, tuning
from artfusion_hf.inference.cores import on_cores
from artfusion_hf.inference.grouping import Grouping
from artfusion_hf.inference.int8 import Int8Linear, largest_weight, quantise, suits_int8
from artfusion_hf.inference.planning import make_plan

from ..helpers import TINY_ENCODER, picture, pixels, tiny_model

pytestmark = pytest.mark.skipif(not torch.backends.cpu.get_cpu_capability().startswith("AVX"), reason="x86 only")

WIDE = TINY_ENCODER | {"hidden_size": 192, "intermediate_size": 256}


@pytest.fixture(autouse=True)
def tuning_tiny_models(monkeypatch, tmp_path):
    monkeypatch.setattr(tuning, "_MIN_PARAMETERS", 1)
    monkeypatch.setattr(plan_cache, "cache_folder", lambda kind: tmp_path)


@pytest.fixture(scope="module")
def wide():
    return tiny_model(encoder_config=WIDE)


def tuned(model):
    return runtime.Runtime(model, ArtFusionNetImageProcessor.from_config(model.config))


def error(features, expected):
    return max(((features[name] - values).norm() / values.norm()).item() for name, values in expected.items())


def int8_layers(fast):
    return sum(isinstance(module.forward, Int8Linear) for module in fast.backbones.modules())


@pytest.mark.parametrize(
    ("preset", "changes"),
    [
        ("fast", {}),
        ("fast", {"cnn_name": "tf_mobilenetv3_small_minimal_100"}),
        ("paper", {}),
        ("fast", {"cnn_name": "test_nfnet", "plain_cnn": True}),
        ("base", {"overlap_patches": True}),
        *(("base", {"encoder_config": WIDE | {"model_type": kind}}) for kind in ("vit", "dinov2", "clip_vision_model")),
    ],
)
@pytest.mark.parametrize(("precision", "limit"), [("float32", 1e-3), ("auto", 0.06)])
def test_it_agrees_with_the_model_and_leaves_it_alone(preset, changes, precision, limit, monkeypatch):
    monkeypatch.setenv("ARTFUSION_PRECISION", precision)
    if "encoder_config" in changes:
        changes = {"use_cnn": False, "encoder_config": changes["encoder_config"] | {"patch_size": 16}}
    model = tiny_model(preset, **changes)
    expected, _ = model.artfusionnet.backbones(pixels())
    fast = tuned(model)
    assert fast.is_tuned
    assert bool(int8_layers(fast)) == (precision == "auto" and "encoder_config" in changes)
    assert error(fast.features(pixels()), expected) < limit
    assert error(model.artfusionnet.backbones(pixels())[0], expected) == 0


def test_an_image_gets_the_same_bits_in_any_batch_on_any_number_of_threads(wide):
    fast, threads = tuned(wide), torch.get_num_threads()
    pictures = [picture(0), b"broken", *(picture(seed, (255, 0, 0)) for seed in range(1, 10))]
    alone = [next(fast.stream_features([item])) for item in pictures]
    try:
        torch.set_num_threads(2)
        together = list(fast.stream_features(iter(pictures)))
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(threads)
    assert "not an image" in str(alone.pop(1)) == str(together.pop(1))
    assert [error(*pair) for pair in zip(alone, together, strict=True)] == [0] * 10
    assert error(alone[0], alone[1]) > 0.1


@pytest.mark.parametrize(("leak", "sizes"), [(0, [4, 1, 1]), (1e-3, [1] * 6)])
def test_images_are_grouped_only_if_that_changes_no_bit(leak, sizes):
    def backbones(pictures):
        return {"corner": pictures[:, 0, 0, 0] + leak * len(pictures)}, None

    assert list(map(len, Grouping(backbones, 1, 16).split(pixels(6)))) == sizes


def test_threads_that_start_during_a_job_keep_all_their_cores():
    def in_a_new_thread(_):
        with ThreadPoolExecutor(1) as pool:
            return torch.get_num_threads(), pool.submit(torch.get_num_threads).result()

    threads = torch.get_num_threads()
    try:
        torch.set_num_threads(2)
        assert list(on_cores(in_a_new_thread, range(40)))[-1] == (1, 2)
    finally:
        torch.set_num_threads(threads)


def test_a_plan_is_made_once_for_a_set_of_weights_and_again_if_damaged(tmp_path, monkeypatch):
    made = []
    monkeypatch.setattr(tuning, "make_plan", lambda *arguments: made.append(1) or make_plan(*arguments))
    model = tiny_model(encoder_config=WIDE)
    first = tuned(model).features(pixels())
    assert (error(tuned(model).features(pixels()), first), len(made)) == (0, 1)

    (plan,) = tmp_path.iterdir()
    plan.write_bytes(plan.read_bytes()[:-9])
    assert (error(tuned(model).features(pixels()), first), len(made)) == (0, 2)

    monkeypatch.setattr(plan_cache, "_KEPT", 1)
    model.artfusionnet.backbones.encoder.encoder.layers[0].mlp.fc1.weight.data *= -1
    assert error(tuned(model).features(pixels()), first) > 0.1
    assert len(list(tmp_path.iterdir())) == 1


def test_a_cache_that_cannot_be_written_is_done_without(wide, tmp_path, monkeypatch):
    monkeypatch.setattr(plan_cache, "cache_folder", lambda kind: tmp_path / "no" / "such")
    assert int8_layers(tuned(wide)) == 12


def test_a_layer_whose_output_is_also_used_elsewhere_is_not_fused():
    class Forked(nn.Sequential):
        def forward(self, maps):
            shared = self[0](maps)
            return self[3](self[2](self[1](shared) + shared))

    plan = make_plan(Forked(nn.Conv2d(3, 4, 1), nn.ReLU(), nn.Conv2d(4, 4, 1), nn.ReLU()), 8, torch.float32, None)
    assert {name: layer.get("activation") for name, layer in plan.items()} == {"0": "none", "2": "relu", "3": None}


@settings(max_examples=15)
@given(st.integers(0, 1000), st.floats(-3, 3))
def test_a_token_of_any_size_is_close_and_disturbs_no_other(seed, exponent):
    torch.manual_seed(seed)
    linear, sample, tokens = nn.Linear(64, 48).requires_grad_(False), torch.randn(32, 64), torch.randn(5, 64)
    (arguments,) = quantise(sample, [(linear.weight, linear.bias)], largest_weight())
    kernel = Int8Linear(**arguments, group="", to="float32")
    before = kernel(tokens)
    tokens[0] *= 10**exponent
    assert torch.equal(kernel(tokens)[1:], before[1:])
    assert ((kernel(tokens) - linear(tokens)).norm(dim=1) < 0.04 * linear(tokens).norm(dim=1)).all()


def test_a_layer_with_a_huge_outlier_stays_in_floating_point():
    tokens = torch.randn(196, 768, generator=torch.Generator().manual_seed(0))
    assert suits_int8(tokens)
    tokens[3, 5] = 10_000
    assert not suits_int8(tokens)


def test_an_unknown_precision_is_refused(wide, monkeypatch):
    monkeypatch.setenv("ARTFUSION_PRECISION", "int4")
    with pytest.raises(UserError, match="Choose from: auto"):
        tuned(wide)
