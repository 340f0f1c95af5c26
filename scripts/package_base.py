"""Makes a model trained on wikiart27 the built-in `base`: `python scripts/package_base.py runs/base`."""

import sys
from pathlib import Path

from artfusion_hf.hub.packaging import package_model
from artfusion_hf.inference.loading import BUILT_IN

TERMS = """\
**For non-commercial research only.** These weights were trained on wikiart27, a sample of 9,752 paintings from
WikiArt.org, and carry that site's terms. The labels are the work of WikiArt's contributors, by way of the lists of Tan,
Chan, Aguirre and Tanaka. The backbones are not included, and have their own licences. The code is under Apache-2.0."""

if __name__ == "__main__":
    card = package_model(Path(sys.argv[1]), BUILT_IN / "base", TERMS)
    card.save(Path(__file__).parent.parent / "model_cards" / "base.md")
