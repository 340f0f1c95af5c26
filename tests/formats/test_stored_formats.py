import json
from pathlib import Path

import pytest

import artfusion_hf
from artfusion_hf.inference.provenance import read_run, seen_digests
from artfusion_hf.models.configuration_artfusionnet import FORMAT_VERSION

from ..helpers import pixels


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_folder_opens_whole(version):
    folder = Path(__file__).parent / f"version-{version}"
    logits = artfusion_hf.load_model(folder)(pixels(1)).all_logits[0].tolist()
    assert logits == pytest.approx(json.loads((folder / "expected_logits.json").read_text()), abs=1e-3)
    assert artfusion_hf.ArtFusionNetImageProcessor.from_pretrained(folder).image_size == 64
    assert artfusion_hf.Recipe.load(folder / "recipe.yaml").epochs == len(read_run(folder)["history"])
    assert len(seen_digests(folder)) == 52
