import pytest

from artfusion_hf.studies.definition import BUILT_IN, Study, make_plans


@pytest.mark.parametrize("name", sorted(path.stem for path in BUILT_IN.glob("*.yaml")))
def test_built_in_variants_are_valid_and_all_differ(name):
    plans = make_plans(Study.load(name), {}, None)
    assert all(candidate.recipe.config() for plan in plans for candidate in plan.candidates)
    assert len({(plan.fitting, plan.variant.damage) for plan in plans}) == len(plans) > 3


@pytest.mark.parametrize("name", ["baselines", "tuned-baselines"])
def test_baselines_get_the_same_number_of_tries(name):
    plans = make_plans(Study.load(name), {}, None)
    assert {len(plan.candidates) for plan in plans if plan.variant.method != "zero-shot"} == {3}


def test_a_search_overrides_a_variant_which_overrides_the_command_line(study_file):
    variants = {
        "a": {"model": {"fusion": "gated"}, "batch_size": 4, "search": {"model.grid_size": [1, 2], "mixup": [0, 1]}},
        "b": {"recipe": "artist-cnn"},
    }
    study = Study.load(study_file(variants, recipe={"model": {"hidden_size": 64, "grid_size": 5}, "epochs": 9}))
    a, b = make_plans(study, {"epochs": 3, "batch_size": 8, "model.num_scales": 2}, "paper")
    last, own = a.candidates[-1].recipe, b.candidates[0].recipe
    assert last.model == {"hidden_size": 64, "grid_size": 2, "num_scales": 2, "fusion": "gated"}
    assert (len(a.candidates), last.preset, last.epochs, last.batch_size, last.mixup) == (4, "paper", 3, 4, 1)
    assert (own.preset, own.epochs, own.optimizer) == ("fast", 3, "sgd")


@pytest.mark.parametrize(
    ("variants", "arguments", "message"),
    [
        ({}, [], "variants"),
        ({"a": {}, "b": {"learning_rte": 1}}, [], "Variant b: The recipe is not valid. learning_rte"),
        ({"a": {}, "b": {"model": {"fusion": "magic"}}}, [], "Unknown fusion"),
        ({"a": {"damage": {"rust": 1}}}, [], "rust"),
        ({"a": {"protocol": "augment-then-split"}}, [], "needs copies"),
        ({"a": {"options": {"C": 1}}}, [], "options are for"),
        ({"a": {"seed": 4}}, [], "sets the seeds itself"),
        ({"a": {"recipe": {"recipe": 3}}}, [], "recipe is not valid"),
        ({"a": {"method": "svm", "options": {"colour": 1}}}, [], "No variant could be run"),
        ({"a": {}}, ["--variant", "b"], "Choose from: a"),
        ({"a": {}}, ["--set", "epochs"], "KEY=VALUE"),
        ({"a": {}}, ["--set", "options=3"], "not valid"),
        ({"a": {}}, ["--seeds", 1000], "seeds"),
        ({"a": {}}, ["--test-on", "/no/such/folder"], "/no/such/folder"),
    ],
)
def test_mistakes_are_refused_before_any_training(
    artfusion, study_file, paintings, tmp_path, variants, arguments, message
):
    status, _, errors = artfusion(
        "study", study_file(variants), "--data", paintings, "--output", tmp_path / "out", *arguments
    )
    assert status == 2 and message in errors
    assert "Training" not in errors


def test_an_unknown_study_lists_the_built_in_ones(artfusion, paintings, tmp_path):
    status, _, errors = artfusion("study", "ablaton", "--data", paintings, "--output", tmp_path / "out")
    assert status == 2 and "ablation, baselines, fusion, leakage" in errors
