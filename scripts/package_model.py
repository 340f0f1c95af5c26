"""Makes a trained model the built-in one of its folder's name: `python scripts/package_model.py runs/base`."""

import sys
from pathlib import Path

from artfusion_hf.hub.packaging import package_model
from artfusion_hf.inference.loading import BUILT_IN

if __name__ == "__main__":
    source = Path(sys.argv[1]).resolve()
    package_model(source, BUILT_IN / source.name, Path(__file__).parent.parent / "model_cards" / f"{source.name}.md")
