import pytest

from artfusion_hf.explain.explainer import Explainer


@pytest.fixture(scope="session")
def explainer(trained):
    """Of a model that tells red Baroque, green Cubism and blue Pop Art apart."""
    return Explainer(trained)
