import copy
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from artfusion_hf import UserError, load_model
from artfusion_hf.explain import regions
from artfusion_hf.explain.attention import attention, rollout
from artfusion_hf.explain.explainer import Explainer
from artfusion_hf.explain.methods import METHODS
from artfusion_hf.explain.regions import superpixels
from artfusion_hf.explain.saliency import spectral_residual
from artfusion_hf.explain.targets import choose_target
from artfusion_hf.models.configuration_artfusionnet import FUSION_NAMES

from ..helpers import COLOURS, TINY_ENCODER, encoded, picture, pixels, tiny_model

CLASS_SPECIFIC = [name for name, method in METHODS.items() if method.is_class_specific]
WITH_REGISTERS = TINY_ENCODER | {"model_type": "dinov2_with_registers", "patch_size": 16, "num_register_tokens": 9}
del WITH_REGISTERS["intermediate_size"]
VARIANTS = {
    **{fusion: ("fast", {"fusion": fusion}) for fusion in FUSION_NAMES},
    "paper": ("paper", {}),
    "no fusion": ("base", {"use_fusion": False}),
    "no CNN": ("base", {"use_cnn": False}),
    "patches alone": ("paper", {"use_cnn": False}),
    "no Transformer": ("base", {"use_transformer": False}),
    "registers": ("base", {"encoder_config": WITH_REGISTERS}),
    "overlapping patches": ("base", {"overlap_patches": True}),
    "plain CNN": ("paper", {"plain_cnn": True}),
    "plain ViT": ("fast", {"plain_cnn": True, "cnn_name": "test_vit4"}),
    "small VGG": ("fast", {"plain_cnn": True, "cnn_name": "small_vgg"}),
}
SEVERAL_LABELS = {
    "id2label": {0: "Monet", 1: "Degas", 2: "Goya"},
    "extra_labels": [["genre", ["still_life", "portrait"]], ["tags", ["sea", "sky"]]],
    "multi_label": ["tags"],
    "roll_ups": {"style": {"Monet": ["Impressionism"], "Degas": ["Impressionism"], "Goya": ["Romanticism"]}},
}


def halves(size=(96, 72)):
    joined = picture(1, COLOURS["Pop_Art"], size)
    joined.paste(picture(2, COLOURS["Baroque"], (size[0] // 2, size[1])))
    return joined


def lean_to_the_left(values):
    left, right = np.array_split(values, 2, axis=1)
    return left.mean() - right.mean()


@pytest.mark.parametrize("method", CLASS_SPECIFIC)
def test_each_style_is_found_in_its_own_half(explainer, method):
    samples = 8 if method == "integrated_gradients" else 100
    for target, against, sign in (("Baroque", None, 1), ("pop art", "baroque", -1)):
        explanation = explainer.explain(halves(), method, target, against, samples=samples)
        assert sign * lean_to_the_left(explanation.map) > 0


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_kind_of_model_is_explained_or_refuses_clearly(variant):
    preset, overrides = VARIANTS[variant]
    model = tiny_model(preset, **overrides)
    explainer = Explainer(model)
    parts = ["CNN"] * (model.config.use_cnn and variant != "plain ViT") + ["Transformer"] * model.config.has_transformer
    for name, method in METHODS.items():
        if method.needs and not any(part in method.needs for part in parts):
            with pytest.raises(UserError, match=f"needs a {method.needs}.*Choose from: .*shap"):
                explainer.explain(halves(), name)
        elif name != "lime":
            explanation = explainer.explain(halves(), name, samples=8)
            assert explanation.map.shape == (72, 96)
            assert np.isfinite(explanation.map).all() and explanation.map.std() > 0
    expected = model(**explainer.processor(halves(), return_tensors="pt")).fusion_weights
    if expected is None:
        assert explanation.fusion_chart() is None
    else:
        np.testing.assert_allclose(explanation.fusion_weights, expected[0].detach(), atol=0.01)


def test_maps_change_when_the_weights_are_randomised(explainer, trained):
    model = load_model(trained)
    generator = torch.Generator().manual_seed(0)
    for weight in model.parameters():
        weight.data = torch.randn(weight.shape, generator=generator) * max(weight.detach().std().nan_to_num(), 0.1)
    scrambled = Explainer(model)
    for name in METHODS:
        before, after = (each.explain(picture(3), name, "Cubism", samples=16).map for each in (explainer, scrambled))
        likeness = np.corrcoef(before.ravel(), after.ravel())[0, 1]
        assert likeness == pytest.approx(1) if name == "saliency" else likeness < 0.8, name


def test_two_threads_get_the_same_maps_and_leave_the_model_as_it_was():
    model = tiny_model()
    logits = model(pixels()).logits

    def hooks():
        names = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks")
        return [len(getattr(module, name)) for module in model.modules() for name in names]

    hooks_before, state = hooks(), copy.deepcopy(model.state_dict())
    explainer = Explainer(model.train())
    jobs = [(picture(seed), name) for seed, name in enumerate(METHODS)]
    alone = [explainer.explain(*job, samples=8).map for job in jobs]
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(lambda job: explainer.explain(*job, samples=8).map, jobs))

    np.testing.assert_allclose(together, alone, atol=1e-5)
    assert hooks() == hooks_before
    assert all(module.training for module in model.modules())
    assert all(weight.grad is None for weight in model.parameters())
    torch.testing.assert_close(model.state_dict(), state, atol=0, rtol=0)
    assert torch.equal(model.eval()(pixels()).logits, logits)


def test_a_frozen_model_is_explained_where_gradients_are_off():
    explainer = Explainer(tiny_model().requires_grad_(False))
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            assert explainer.explain(halves()).map.std() > 0


def test_shap_adds_up_to_the_difference_from_the_veiled_painting_and_reports_progress(explainer):
    calls = []
    question = explainer.ask(halves(), "Cubism", samples=50, progress=lambda *counts: calls.append(counts))
    whole, veiled = question.target.log_odds(question.logits_showing(torch.arange(2).view(2, 1, 1) == 0))
    assert METHODS["shap"].compute(question).mean().item() == pytest.approx(float(whole - veiled), abs=0.02)
    assert len(calls) > 1 and calls == sorted(calls) and calls[-1] == (50, 50)


def test_shap_finds_the_exact_shapley_values_of_a_game_with_interactions(explainer, monkeypatch):
    monkeypatch.setattr(regions, "_REGIONS_A_SIDE", 2)
    monkeypatch.setattr(regions, "_FEATHER", 0)
    question = explainer.ask(Image.new("RGB", (64, 64)), "Cubism", "Baroque", samples=2000)
    column = explainer.config.label2id["Cubism"]

    def game(masks):
        first, second, third, _ = masks[:, ::63, ::63].flatten(1).T
        return (first + 3 * first * second * third)[:, None] * torch.eye(explainer.config.num_labels)[column]

    question.logits_showing = game
    areas = superpixels(question.pixel_values).flatten().bincount() / 64**2
    shares = METHODS["shap"].compute(question)[::63, ::63].flatten() * areas
    assert shares.tolist() == pytest.approx([2, 1, 1, 0], abs=0.1)


def test_lime_and_another_target_reuse_the_passes_of_shap(explainer):
    question = explainer.ask(halves(), "Cubism", samples=16)
    METHODS["shap"].compute(question)
    other = explainer.ask(halves(), "Baroque", samples=16, passes=question.passes)
    other.logits_showing = None

    alone = METHODS["lime"].compute(explainer.ask(halves(), "Baroque", samples=16))
    torch.testing.assert_close(METHODS["lime"].compute(other), alone)


def test_layers_and_heads_differ_and_are_checked(explainer):
    maps = [explainer.explain(halves(), "attention", layer=layer, head=head).map for layer in (1, 2) for head in (1, 2)]
    assert len({values.tobytes() for values in maps}) == 4
    first_head = explainer.explain(halves(), "attention", head=1).map
    np.testing.assert_allclose(np.mean(maps[::2], axis=0), first_head, atol=0.03)
    with pytest.raises(UserError, match="Choose from 1 to 2"):
        explainer.explain(halves(), "attention", layer=3)
    with pytest.raises(UserError, match="only for the method attention"):
        explainer.explain(halves(), "gradcam", head=1)


@pytest.mark.parametrize("method", [attention, rollout])
def test_an_artefact_patch_does_not_outshine_a_passage(explainer, method):
    question = explainer.ask(halves())
    received = torch.ones(4, 4)
    received[2:], received[0, 2], received[0, 0] = 1.8, 100, 3
    question.trace.attentions = ((received / received.sum()).flatten().expand(1, 2, 16, 16),) * 2
    values = method(question).numpy()
    assert values[48, 32] > 1.1 * values[:16].max()


def test_saliency_finds_the_odd_spot_and_nothing_on_a_blank():
    blank = torch.zeros(1, 3, 64, 64)
    assert not spectral_residual(blank).any()
    spotted = 0.05 * pixels(1)
    spotted[..., 10:14, 44:48] = 1
    row, column = np.unravel_index(spectral_residual(spotted).numpy().argmax(), (64, 64))
    assert abs(row - 12) < 4 and abs(column - 46) < 4


@pytest.mark.parametrize("name", ["Degas", "portrait", "sky", "Impressionism"])
def test_log_odds_are_those_of_the_probability_for_every_kind_of_label(name):
    config = tiny_model(**SEVERAL_LABELS).config
    logits = torch.randn(5, 7, generator=torch.Generator().manual_seed(0))
    target = choose_target(config, logits, name, None, None)
    torch.testing.assert_close(target.log_odds(logits).sigmoid(), target.probability(logits))


def test_targets_are_chosen_by_name_and_mistakes_are_explained():
    config, logits = tiny_model(**SEVERAL_LABELS).config, torch.tensor([[1.0, 3, 2, 0, 1, 0, 0]])
    assert choose_target(config, logits, None, None, "Genre").name == "portrait"
    runner_up = choose_target(config, logits, None, "degas", None)
    assert (runner_up.name, runner_up.against, runner_up.log_odds(logits)) == ("Goya", "Degas", -1)
    mistakes = {("Monnet", None): "closest: Monet", ("Goya", "goya"): "itself", ("Goya", "sky"): "different labels"}
    for names, message in mistakes.items():
        with pytest.raises(UserError, match=message):
            choose_target(config, logits, *names, None)


def test_the_map_lies_on_the_upright_painting(explainer):
    exif = Image.Exif()
    exif[274] = 6
    sideways = encoded(halves((60, 120)).transpose(Image.Transpose.ROTATE_90), "PNG", exif=exif)
    explanation = explainer.explain(sideways, target="Baroque")
    np.testing.assert_array_equal(explanation.map, explainer.explain(halves((60, 120)), target="Baroque").map)
    assert explanation.overlay(0).tobytes() == halves((60, 120)).tobytes()
    assert lean_to_the_left(np.asarray(explanation.overlay(1), float) @ [1, 0, -1]) > 0  # Red for, blue against.


def test_a_cropping_model_marks_only_the_square_that_it_sees():
    explanation = Explainer(tiny_model(crop_to_square=True)).explain(halves((120, 60)))
    assert np.flatnonzero(explanation.map.any(axis=0)).tolist() == list(range(30, 90))
    assert explanation.overlay().getpixel((5, 5)) == halves((120, 60)).getpixel((5, 5))


@settings(max_examples=10)
@given(width=st.integers(1, 900), height=st.integers(1, 900), is_blank=st.booleans())
def test_any_picture_gets_a_map_at_its_own_proportions(explainer, width, height, is_blank):
    painting = Image.new("RGB", (width, height), "white") if is_blank else picture(0, size=(width, height))
    explanation = explainer.explain(painting)
    assert explanation.map.shape[::-1] == explanation.overlay().size
    assert explanation.map.shape[1] / explanation.map.shape[0] == pytest.approx(width / height, rel=0.02)
    assert np.isfinite(explanation.map).all()
    assert superpixels(explainer.ask(painting).pixel_values).flatten().bincount().min() > 0


def test_without_captum_the_quick_methods_work_and_the_others_say_what_to_install(explainer, monkeypatch):
    monkeypatch.setitem(sys.modules, "captum", None)
    for name in explainer.expand(["quick"]):
        assert explainer.explain(halves(), name).map.any()
    with pytest.raises(UserError, match=r"needs captum.*\[all\]"):
        explainer.explain(halves(), "shap")
