import pytest
import yaml

from artfusion_hf.data.loading import read_corpus
from artfusion_hf.data.options import CorpusOptions

from ..helpers import TINY_RECIPE

QUICK = TINY_RECIPE | {"epochs": 2}


@pytest.fixture(scope="session")
def corpus(paintings):
    return read_corpus(paintings, CorpusOptions())


@pytest.fixture
def study_file(tmp_path):
    def write(variants, **settings):
        path = tmp_path / "mine.yaml"
        path.write_text(yaml.safe_dump({"recipe": QUICK, "seeds": 1, "variants": variants} | settings, sort_keys=False))
        return path

    return write
