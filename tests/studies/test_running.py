import shutil

import pandas as pd
import pytest
import torch
from torch.nn import functional
from transformers import SwinConfig, SwinForImageClassification, ViTImageProcessorPil

from artfusion_hf.studies import clock, methods, runner
from artfusion_hf.studies.costs import measure_costs
from artfusion_hf.studies.definition import Study, make_plans
from artfusion_hf.studies.foreign import HeadlessClassifier
from artfusion_hf.studies.run import study
from artfusion_hf.studies.tables import Table
from artfusion_hf.studies.workbench import Workbench
from artfusion_hf.training import fitting as ordinary
from artfusion_hf.training import preparation

from ..helpers import pixels, record, tiny_model
from .conftest import QUICK

HOSTILE = "=<script>x</script> | $5_%"


@pytest.fixture
def fits(monkeypatch):
    """The recipe of every fitting."""
    recipes = []

    def fit(method, fitting, recipe, options):
        recipes.append(recipe)
        return methods.fit(method, fitting, recipe, options)

    monkeypatch.setattr(runner, "fit", fit)
    return recipes


def test_a_built_in_study_writes_every_file(artfusion, paintings, tiny_recipe, tmp_path, monkeypatch):
    monkeypatch.setattr(clock, "_SAMPLE_SECONDS", -1)
    arguments = "--data", paintings, "--output", tmp_path, "--recipe", tiny_recipe, "--epochs", 2, "--seeds", 2
    status, printed, errors = artfusion("study", "ablation", *arguments)
    assert status == 0 and "no-pyramid-pooling" in printed
    assert errors.index("Expected time:") < errors.index("Run 1 of 12 done")
    results, statistics = pd.read_csv(tmp_path / "results.csv"), record(tmp_path, "statistics.json")
    assert list(results.columns[:4]) == ["variant", "seed", "accuracy", "macro_f1"]
    assert list(results["seed"]) == [0, 1] * 6 and results["loss"].is_unique
    assert results["accuracy"].mean() > 0.6
    by_variant = results.groupby("variant")
    assert by_variant["parameters"].first().idxmax() == "full"
    for name, rows in by_variant:
        assert statistics["variants"][name]["macro_f1"]["mean"] == pytest.approx(rows["macro_f1"].mean())
    assert (tmp_path / "report.html").read_text().count("data:image/svg+xml") == 2
    assert all((tmp_path / f"comparisons.{kind}").stat().st_size for kind in ("csv", "md", "tex"))
    assert not list(tmp_path.rglob("weights.safetensors"))


def test_a_stopped_study_resumes_and_gives_what_an_unbroken_one_does(
    study_file, paintings, tmp_path, fits, monkeypatch
):
    file = study_file(
        {"a": {"learning_rate": 1e-4}, "blurred": {"learning_rate": 1e-4, "damage": {"blur": 90}}}, seeds=2
    )
    study(file, paintings, tmp_path / "unbroken")
    assert [recipe.seed for recipe in fits] == [0, 1]  # Damage needs no training of its own.

    def stop(*arguments):
        raise KeyboardInterrupt

    study(file, paintings, tmp_path / "resumed", seeds=1)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(runner.Outcome, "save", stop)
        study(file, paintings, tmp_path / "resumed")
    fits.clear()
    study(file, paintings, tmp_path / "resumed")
    assert [recipe.seed for recipe in fits] == [1]
    unbroken, resumed = (pd.read_csv(tmp_path / name / "results.csv") for name in ("unbroken", "resumed"))
    assert unbroken["loss"].is_unique and unbroken["loss"].equals(resumed["loss"])


def test_other_results_are_kept_and_changed_data_is_noticed(artfusion, study_file, paintings, tmp_path, fits):
    data, output = shutil.copytree(paintings, tmp_path / "data"), tmp_path / "out"
    command = "study", study_file({"knn": {"method": "knn"}}), "--data", data, "--output", output
    assert [artfusion(*command)[0] for _ in range(2)] == [0, 0] and len(fits) == 1
    before = (output / "results.csv").read_bytes()
    status, _, errors = artfusion(*command, "--split", "validation")
    assert status == 2 and "--overwrite" in errors and (output / "results.csv").read_bytes() == before
    next(data.rglob("*.jpg")).write_bytes(b"broken")
    assert artfusion(*command)[0] == 1 and len(fits) == 2
    assert len(record(output, "statistics.json")["skipped"]) == 1


def test_a_search_chooses_once_and_never_reads_test_rows(study_file, paintings, tmp_path, fits, monkeypatch):
    read, cached = set(), ordinary.Fitting.cached
    monkeypatch.setattr(
        ordinary.Fitting, "cached", lambda self, rows, *more: read.update(rows["split"]) or cached(self, rows, *more)
    )
    file = study_file({"a": {"search": {"learning_rate": [1e-9, 0.01]}}}, seeds=2, split="validation")
    found = study(file, paintings, tmp_path / "out")["variants"]["a"]
    assert [(recipe.learning_rate, recipe.seed) for recipe in fits] == [(1e-9, 0), (0.01, 0), (0.01, 1)]
    assert (found["chosen"], found["tries"]) == ({"learning_rate": 0.01}, 2)
    assert read == {"train", "validation"}


def test_baselines_of_every_kind_run_or_are_listed_as_not_run(artfusion, study_file, paintings, tmp_path):
    sizes = {"image_size": 64, "embed_dim": 8, "depths": [1, 1], "num_heads": [1, 1], "window_size": 4}
    torch.manual_seed(0)
    swin = SwinForImageClassification(SwinConfig(**sizes, num_labels=5)).eval()
    swin.save_pretrained(tmp_path / "swin")
    ViTImageProcessorPil().save_pretrained(tmp_path / "swin")
    assert torch.allclose(HeadlessClassifier(str(tmp_path / "swin"), 64)(pixels()), swin.swin(pixels()).pooler_output)
    (tmp_path / "empty").mkdir()
    variants = {
        "gone": {"checkpoint": str(tmp_path / "empty")},
        HOSTILE: {"method": "svm"},
        "probe": {"method": "probe", "checkpoint": "timm/test_resnet", "options": {"C": 1}},
        "swin": {"checkpoint": str(tmp_path / "swin"), "method": "knn", "options": {"n_neighbors": 3}},
        "tuned-swin": {"checkpoint": str(tmp_path / "swin"), "unfreeze": {1: 1.0}, "epochs": 1},
        "no-words": {"method": "zero-shot"},
        "deeper": {"model": {"num_hidden_layers": 3}},
    }
    output = tmp_path / "out"
    status, _, errors = artfusion("study", study_file(variants), "--data", paintings, "--output", output)
    statistics, page = record(output, "statistics.json"), (output / "report.html").read_text()
    assert status == 1 and "Not run: gone" in errors and "Not run: <b>gone" in page
    assert list(statistics["not_run"]) == ["gone", "no-words", "deeper"] and statistics["reference"] == HOSTILE
    assert all(statistics["variants"][name]["accuracy"]["mean"] > 0.8 for name in (HOSTILE, "probe", "swin"))
    assert statistics["variants"]["tuned-swin"]["epochs"] == 1
    assert "<script>" not in page and f"'{HOSTILE}" in (output / "results.csv").read_text()


def test_variants_share_backbones_features_and_the_text_tower(corpus, tmp_path, monkeypatch):
    embedded = []

    def embed_names(config, heads):
        embedded.append(heads)
        return [functional.normalize(torch.randn(3, 16))]

    def configure(*arguments):
        config = preparation.configure(*arguments)
        config.use_label_prior = config.has_encoder
        return config

    monkeypatch.setattr(ordinary, "embed_names", embed_names)
    monkeypatch.setattr("artfusion_hf.studies.workbench.configure", configure)
    plans = make_plans(Study.load("ablation", recipe=QUICK | {"epochs": 1, "calibrate": False}), {}, None)[:3]
    bench, fittings = Workbench(plans), []
    for plan in plans:
        recipe = plan.candidates[0].recipe
        fittings.append(bench.fitting(corpus, recipe, None, tmp_path / plan.name))
        if len(fittings) == 1:
            weights = {name: values.clone() for name, values in fittings[0].model.backbones.state_dict().items()}
        fittings[-1].run(recipe.sized_for(40))
    full, no_transformer, no_cnn = (fitting.model for fitting in fittings)
    assert no_transformer.backbones.cnn is full.backbones.cnn and no_transformer.backbones.encoder is None
    assert no_cnn.backbones.encoder is full.backbones.encoder and no_cnn.backbones.cnn is None
    assert [fitting.record["images_cached"] for fitting in fittings[1:]] == [0, 0]
    assert all(torch.equal(values, weights[name]) for name, values in full.backbones.state_dict().items())
    assert len(embedded) == 1 and no_cnn.label_prior.weight.any()
    assert torch.equal(no_cnn.label_prior.weight, full.label_prior.weight)


def test_flops_count_attention():
    """One more layer adds four projections, two products of attention, and the MLP's two layers."""
    small, large = (measure_costs(tiny_model("paper", num_hidden_layers=depth)) for depth in (1, 2))
    tokens, width = 16, 32
    assert 1e9 * (large["gflops"] - small["gflops"]) == pytest.approx(
        2 * (6 * tokens * width**2 + 2 * tokens**2 * width)
    )


def test_names_stay_text_in_markdown_and_latex():
    table = Table("", ["Variant"], [[HOSTILE + "\\input{x}\n"]])
    assert table.markdown().splitlines()[2] == r"| =\<script\>x\</script\> \| \$5\_%\\input{x}\\n |"
    assert r"\textbar{} \$5\_\%\textbackslash{}input\{x\}" in table.latex()
