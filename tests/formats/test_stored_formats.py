import json
import shutil
from pathlib import Path

import pytest
import torch

import artfusion_hf
from artfusion_hf.collection.store import INDEX_FORMAT_VERSION
from artfusion_hf.inference.provenance import read_run, seen_digests
from artfusion_hf.models.configuration_artfusionnet import FORMAT_VERSION
from artfusion_hf.models.configuration_multimodal import MULTIMODAL_FORMAT_VERSION

from ..helpers import COLOURS, picture, pixels


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_folder_opens_whole(version):
    folder = Path(__file__).parent / f"version-{version}"
    logits = artfusion_hf.load_model(folder)(pixels(1)).all_logits[0].tolist()
    assert logits == pytest.approx(json.loads((folder / "expected_logits.json").read_text()), abs=1e-3)
    assert artfusion_hf.ArtFusionNetImageProcessor.from_pretrained(folder).image_size == 64
    assert artfusion_hf.Recipe.load(folder / "recipe.yaml").epochs == len(read_run(folder)["history"])
    assert len(seen_digests(folder)) == 52


@pytest.mark.parametrize("version", range(1, MULTIMODAL_FORMAT_VERSION + 1))
def test_a_stored_text_image_model_opens_whole(version):
    folder = Path(__file__).parent / f"multimodal-{version}"
    tokens = artfusion_hf.ArtFusionNetProcessor.from_pretrained(folder).tokenize("soup comic")
    output = artfusion_hf.load_model(folder)(pixels(1), torch.tensor([tokens]))
    expected = json.loads((folder / "expected.json").read_text())

    assert output.logits[0].tolist() == pytest.approx(expected["logits"], abs=1e-3)
    assert output.artwork_margin.item() == pytest.approx(expected["artwork_margin"], abs=1e-3)
    assert artfusion_hf.Recipe.load(folder / "recipe.yaml").text.epochs == 2


@pytest.mark.parametrize("version", range(1, INDEX_FORMAT_VERSION + 1))
def test_a_stored_index_opens_whole(version, tmp_path):
    index = shutil.copytree(Path(__file__).parent / f"index-{version}", tmp_path / "index")
    collection = artfusion_hf.Collection(index, Path(__file__).parent / "version-1")
    best = collection.similar(picture(1, COLOURS["Cubism"]))[0]

    assert (best["file"], best["score"]) == ("/collection/1.png", pytest.approx(1, abs=0.005))
    assert (best["label"], best["label_source"], best["artist"]) == ("Cubism", "confirmed", "B")
    assert [columns["Inventory"] for columns in collection.works["columns"]] == ["007", "008", "009"]
