import json

import pytest

from ..helpers import run_python, serving, write_pictures
from ..hub_stand_in import hub_handler
from .test_layouts import wikiart_parquet, zip_folder

CLIENT = """
import json, sys, artfusion_hf
def sizes(*arguments, **options):
    try:
        return {split: len(part) for split, part in artfusion_hf.load_corpus(*arguments, **options).items()}
    except artfusion_hf.UserError as error:
        return str(error)
print(json.dumps({
    "streamed": sizes("art/long", streaming=True, max_rows=20, revision="v1"),
    "whole": sizes("art/wikiart"),
    "revision": sizes("art/wikiart@v1"),
    "zips": sizes("art/zips"),
    "streamed zips": sizes("art/zips", streaming=True),
    "missing": sizes("art/missing"),
}))
"""


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    """Runs the real client once against every kind of repository."""
    root = tmp_path_factory.mktemp("hub")
    shards = {
        f"data/train-0000{shard}-of-00002.parquet": wikiart_parquet(root / "shard", 20, 20 * shard).read_bytes()
        for shard in range(2)
    }
    zips = {"zips.py": b"raise SystemExit('ran')"}
    for number, name in enumerate(["train", "valid", "test", "valid-mini"]):
        folder = write_pictures(root / name, ["Baroque/a.jpg", "Cubism/b.jpg"], 2 * number)
        zips[f"data/{name}.zip"] = zip_folder(folder, root / "zip").read_bytes()
    repositories = {
        ("art/wikiart", "main"): shards | {"README.md": b"WikiArt"},
        ("art/wikiart", "v1"): dict([min(shards.items())]),
        ("art/long", "v1"): {name.replace("data/", "long/"): content for name, content in shards.items()},
        ("art/zips", "main"): zips,
    }
    downloads = []
    with serving(hub_handler(repositories, downloads)) as url:
        result = run_python("-c", CLIENT, cwd=root, HF_ENDPOINT=url, HF_HOME=root / "home", HF_HUB_CACHE=root / "hub")
    return json.loads(result.stdout), downloads


def test_parquet_shards_are_read_and_split(hub):
    assert hub[0]["whole"] == {"train": 28, "validation": 6, "test": 6}


def test_a_revision_is_honoured(hub):
    assert sum(hub[0]["revision"].values()) == 20


def test_streaming_fetches_only_the_shards_that_it_needs(hub):
    assert hub[0]["streamed"] == hub[0]["revision"]
    assert {name for name in hub[1] if name.startswith("long/")} == {"long/train-00000-of-00002.parquet"}


def test_a_repository_with_a_script_is_read_from_its_data_files(hub):
    assert hub[0]["zips"] == hub[0]["streamed zips"] == {"train": 2, "validation": 2, "test": 2}
    assert "zips.py" not in hub[1]


def test_a_missing_repository_is_named(hub):
    assert hub[0]["missing"].startswith("art/missing is not a file or folder")
