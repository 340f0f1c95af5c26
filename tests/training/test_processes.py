import csv
import socket
from pathlib import Path

import pytest
import torch
import yaml
from accelerate.commands.config.config_args import load_config_from_file

import artfusion_hf

from ..helpers import TINY, TINY_RECIPE, make_class_folders, record, run_python

ROOT = Path(__file__).parents[2]
STEADY = TINY_RECIPE | {"model": TINY["base"] | {"feature_dropout": 0}, "epochs": 4, "precision": "fp32"}


def launch(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ("--config_file", ROOT / "configs/multi-cpu.yaml", "--main_process_port", port)
    return run_python("-m", "accelerate.commands.launch", *options, *arguments, GLOO_SOCKET_IFNAME="lo")


def predictions(folder):
    return list(csv.DictReader((folder / "predictions.csv").read_text().splitlines()))


@pytest.mark.parametrize(
    ("first_seed", "settings"), [(2000, {}), (3000, {"unfreeze": {1: 0.3, 2: 1}, "gradient_accumulation": 2})]
)
def test_two_processes_write_one_model_that_agrees_with_one_process(first_seed, settings, tmp_path):
    data = make_class_folders(tmp_path / "data", per_class=23, first_seed=first_seed)
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(STEADY | settings))
    result = launch(ROOT / "scripts/train.py", data, "--output", tmp_path / "two", "--recipe", tmp_path / "recipe.yaml")
    artfusion_hf.train(data, tmp_path / "one", tmp_path / "recipe.yaml")

    one, two = record(tmp_path / "one"), record(tmp_path / "two")
    assert result.stdout.count("Report:") == 1
    assert {path.name for path in (tmp_path / "two").iterdir()} == {path.name for path in (tmp_path / "one").iterdir()}
    assert two["processes"] == 2
    assert two["images_cached"] == 69  # No image goes through twice.
    for measure in ("validation_loss", "validation_accuracy"):
        assert two["history"][-1][measure] == pytest.approx(one["history"][-1][measure], abs=0.02)
    ours, theirs = predictions(tmp_path / "two"), predictions(tmp_path / "one")
    assert [(row["file"], row["prediction"]) for row in ours] == [(row["file"], row["prediction"]) for row in theirs]
    assert [float(row["score"]) for row in ours] == pytest.approx([float(row["score"]) for row in theirs], abs=0.03)


def test_sharded_weights_and_moments_survive_a_checkpoint(tmp_path):
    (tmp_path / "sharded.py").write_text("""
import sys, torch
from pathlib import Path
from types import SimpleNamespace
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from transformers import TrainerState
from artfusion_hf.training import checkpoints, processes

def start(seed):
    torch.manual_seed(seed)
    model = fully_shard(torch.nn.Linear(3, 5), mesh=init_device_mesh("cpu", (2,)))
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.1)
    parts = {"lr_scheduler": torch.optim.lr_scheduler.ConstantLR(optimizer), "state": TrainerState()}
    return model, SimpleNamespace(optimizer=optimizer, accelerator=SimpleNamespace(scaler=None), **parts)

def step(model, trainer):
    model(torch.ones(2, 3)).square().sum().backward()
    trainer.optimizer.step()
    trainer.optimizer.zero_grad()
    return model.weight.full_tensor()

processes.join()
model, trainer = start(0)
step(model, trainer)
store = checkpoints.Checkpoints(Path(sys.argv[1]), {"weight", "bias"})
store.save(trainer, model, 1, 1)
other, resumed = start(1)
checkpoints.load_weights(store.latest(), other)
checkpoints.load_optimizer(store.latest(), resumed)
print("same" if torch.equal(step(model, trainer), step(other, resumed)) else "different")
""")
    assert launch(tmp_path / "sharded.py", tmp_path).stdout.count("same") == 2


def test_a_compiled_run_agrees_with_a_plain_one(paintings, tmp_path, monkeypatch):
    graphs = []
    compile = torch.compile
    monkeypatch.setattr(
        torch, "compile", lambda model, **_: compile(model, backend=lambda graph, _: graphs.append(1) or graph)
    )
    for name in ("plain", "compiled"):
        artfusion_hf.train(paintings, tmp_path / name, artfusion_hf.Recipe(**STEADY, compile=name == "compiled"))
    losses = [record(tmp_path / name)["history"][-1]["validation_loss"] for name in ("plain", "compiled")]
    assert graphs
    assert losses[0] == pytest.approx(losses[1], abs=1e-3)


@pytest.mark.parametrize("path", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda path: path.stem)
def test_accelerate_reads_the_configs(path):
    assert load_config_from_file(str(path)).num_processes > 1
