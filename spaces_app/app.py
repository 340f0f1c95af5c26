"""The entry point of the Space, which must listen beyond its own container."""

import os
from pathlib import Path

from artfusion_hf.app.demo import launch

if __name__ == "__main__":
    own_model = Path(__file__).parent / "model"
    launch(own_model if own_model.is_dir() else "base", host="0.0.0.0" if "SPACE_ID" in os.environ else "127.0.0.1")
