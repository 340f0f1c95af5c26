"""A run that is killed, or runs out of disk, resumes and ends as an unbroken run does."""

import errno
import signal

import pytest
import torch
import yaml

import artfusion_hf
from artfusion_hf import Recipe
from artfusion_hf.training import checkpoints, run
from artfusion_hf.training.objective import Objective

from ..helpers import TINY_RECIPE, record, run_python, weights

TUNING = TINY_RECIPE | {
    "epochs": 4,
    "warm_start": False,
    "unfreeze": {1: 0.3, 3: 1},
    "augment": ["mild"],
    "mixup": 0.4,
    "balanced_sampling": 0.5,
}
KILLED = """
import os, signal, sys
from artfusion_hf.cli.main import main
from artfusion_hf.training import feature_cache

def write_then_die(*arguments, write=feature_cache.write_whole, count=iter(range(1, 999))):
    write(*arguments)
    if next(count) == 17:
        os.kill(os.getpid(), signal.SIGKILL)

feature_cache.write_whole = write_then_die
main(sys.argv[1:])
"""


def fail_on_call(monkeypatch, owner, name, call, error):
    original, calls = getattr(owner, name), iter(range(1, 10**6))

    def failing(*arguments, **keywords):
        if next(calls) == call:
            raise error
        return original(*arguments, **keywords)

    monkeypatch.setattr(owner, name, failing)


def assert_same_run(first, second):
    torch.testing.assert_close(weights(first), weights(second), rtol=0, atol=0)
    assert record(first)["history"] == record(second)["history"]
    assert not (second / run.WORK_FOLDER).exists()


@pytest.mark.parametrize(
    ("settings", "step"),
    [
        (TINY_RECIPE, 14),
        (TUNING, 5),
        (TUNING | {"schedule": "plateau", "plateau_patience": 1}, 11),
        (TUNING | {"lora_rank": 2}, 8),
    ],
    ids=["cached", "before unfreezing", "plateau", "adapters"],
)
def test_an_interrupted_run_resumes(settings, step, paintings, tmp_path, monkeypatch, caplog):
    caplog.set_level("INFO", "artfusion_hf")
    artfusion_hf.train(paintings, tmp_path / "unbroken", Recipe(**settings))
    fail_on_call(monkeypatch, Objective, "training_loss", step, KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        artfusion_hf.train(paintings, tmp_path / "broken", Recipe(**settings))
    artfusion_hf.train(paintings, tmp_path / "broken", Recipe(**settings))
    assert f"Resuming after epoch {(step - 1) // 3}" in caplog.text
    assert_same_run(tmp_path / "unbroken", tmp_path / "broken")


def test_a_killed_caching_pass_resumes(paintings, tmp_path):
    settings = TINY_RECIPE | {"seed": 11}
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(settings))
    command = ("train", paintings, "--output", tmp_path / "broken", "--recipe", tmp_path / "recipe.yaml")
    assert run_python("-c", KILLED, *command, check=False).returncode == -signal.SIGKILL
    artfusion_hf.train(paintings, tmp_path / "broken", Recipe(**settings))
    assert record(tmp_path / "broken")["images_cached"] == 60 - 17
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("huggingface_hub.utils._cache_assets.HF_ASSETS_CACHE", tmp_path / "another cache")
        artfusion_hf.train(paintings, tmp_path / "unbroken", Recipe(**settings))
    assert record(tmp_path / "unbroken")["images_cached"] == 60
    assert_same_run(tmp_path / "unbroken", tmp_path / "broken")


def test_a_full_disk_leaves_the_last_good_checkpoint(trained, paintings, tiny_recipe, tmp_path, monkeypatch, artfusion):
    fail_on_call(monkeypatch, checkpoints, "save_file", 8, OSError(errno.ENOSPC, "No space left on device"))
    command = ("train", paintings, "--output", tmp_path, "--recipe", tiny_recipe)
    status, _, errors = artfusion(*command)
    assert status == 2
    assert "No space left on device" in errors
    assert {path.suffix for path in tmp_path.glob("**/epoch-3/*")} == {".json", ".safetensors"}
    status, _, errors = artfusion(*command)
    assert (status, "Resuming after epoch 3" in errors) == (0, True)
    assert_same_run(trained, tmp_path)


def test_a_run_stopped_while_saving_trains_no_further(trained, paintings, tiny_recipe, tmp_path, monkeypatch):
    fail_on_call(monkeypatch, run, "write_card", 1, KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        artfusion_hf.train(paintings, tmp_path, tiny_recipe)
    assert [path.name for path in tmp_path.iterdir()] == [run.WORK_FOLDER]
    monkeypatch.setattr(Objective, "training_loss", None)
    artfusion_hf.train(paintings, tmp_path, tiny_recipe)
    assert_same_run(trained, tmp_path)


def test_other_settings_do_not_resume_an_old_run(trained, paintings, tiny_recipe, tmp_path, monkeypatch):
    fail_on_call(monkeypatch, Objective, "training_loss", 8, KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        artfusion_hf.train(paintings, tmp_path, Recipe(**TINY_RECIPE | {"learning_rate": 0.5}))
    artfusion_hf.train(paintings, tmp_path, tiny_recipe)
    assert_same_run(trained, tmp_path)
