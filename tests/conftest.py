import os
import tempfile
from pathlib import Path

# The libraries read these when they are first imported.
_scratch = tempfile.TemporaryDirectory()
for variable in ("HF_ASSETS_CACHE", "HF_MODULES_CACHE", "HF_METRICS_CACHE", "HF_DATASETS_CACHE"):
    os.environ[variable] = str(Path(_scratch.name, variable))
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

from .helpers import TINY_RECIPE, make_catalogue, make_class_folders, make_text_encoder  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_unconfigure():
    _scratch.cleanup()


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the real data is not in ../shared")
    return folder


@pytest.fixture(scope="session")
def paintings(tmp_path_factory):
    """Three classes of 20 pictures, by ten artists each. Tests must not change it."""
    return make_class_folders(tmp_path_factory.mktemp("data") / "paintings")


@pytest.fixture(scope="session")
def tiny_recipe(tmp_path_factory):
    import yaml

    path = tmp_path_factory.mktemp("recipe") / "tiny.yaml"
    path.write_text(yaml.safe_dump(TINY_RECIPE))
    return path


@pytest.fixture(scope="session")
def trained(paintings, tiny_recipe, tmp_path_factory):
    """A tiny model's folder. Tests must not change it."""
    import artfusion_hf

    folder = tmp_path_factory.mktemp("trained") / "tiny"
    artfusion_hf.train(paintings, folder, recipe=tiny_recipe)
    return folder


@pytest.fixture(scope="session")
def text_encoder(tmp_path_factory):
    return make_text_encoder(tmp_path_factory.mktemp("encoder") / "tiny-bert")


@pytest.fixture(scope="session")
def described(tmp_path_factory):
    """A folder with a catalogue, whose classes take both image and text to tell. Tests must not change it."""
    return make_catalogue(tmp_path_factory.mktemp("data") / "described")


@pytest.fixture(scope="session")
def trained_with_text(described, text_encoder, tmp_path_factory):
    """A tiny text-image model's folder. Tests must not change it."""
    import artfusion_hf

    folder = tmp_path_factory.mktemp("trained") / "tiny-text"
    recipe = artfusion_hf.Recipe(
        **TINY_RECIPE,
        text={"encoder": str(text_encoder), "model": {"word_buckets": 128}, "epochs": 8, "learning_rate": 0.01},
    )
    artfusion_hf.train(described, folder, recipe=recipe, text=["title", "notes"])
    return folder


@pytest.fixture
def artfusion(capsys):
    """Runs the command in this process, and returns its status, stdout and stderr."""
    from artfusion_hf.cli.main import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        return stop.value.code, *capsys.readouterr()

    return run
