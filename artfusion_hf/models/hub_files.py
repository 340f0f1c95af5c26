"""What a model folder needs on the Hub, and what must never get there."""

import json
import os
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from transformers.trainer_utils import PREFIX_CHECKPOINT_DIR

_REQUIREMENTS = ("huggingface-hub", "numpy", "pillow", "pillow-heif", "timm", "torch", "torchvision", "transformers")
_PINS_HEADER = "# The versions that this folder was written with.\n"
# These hold training images, their names, local paths or optimiser state.
_PRIVATE = (
    *("/report*.html", "/predictions*.csv", "/splits.csv", "/metrics*.json", "/recipe.yaml", "/.artfusion-*"),
    *("training_args.bin", "optimizer.*", "scheduler.pt", "scaler.pt", "rng_state*.pth", "events.out.tfevents.*"),
)


def pinned(packages: Iterable[str]) -> str:
    return _PINS_HEADER + "".join(f"{name}=={version(name).partition('+')[0]}\n" for name in packages)


def write_hub_files(folder: Path) -> None:
    """Leaves alone what the user wrote."""
    requirements = folder / "requirements.txt"
    if not requirements.exists() or requirements.read_bytes().startswith(_PINS_HEADER.strip().encode()):
        requirements.write_text(pinned(_REQUIREMENTS), encoding="utf-8")
    for file in folder / "config.json", folder / "tokenizer_config.json":
        if file.exists():
            file.write_text(json.dumps(without_paths(json.loads(file.read_bytes())), indent=2) + "\n", encoding="utf-8")
    _ignore_private_files(folder)
    if folder.name.startswith(f"{PREFIX_CHECKPOINT_DIR}-"):  # Trainer uploads the folder above as it goes.
        _ignore_private_files(folder.parent)


def _ignore_private_files(folder: Path) -> None:
    """Trainer's `push_to_hub` sends its whole output folder, but the Hub heeds a `.gitignore`."""
    with (folder / ".gitignore").open("ab+") as file:
        file.seek(0)
        present = file.read().splitlines()
        if missing := [pattern for pattern in map(str.encode, _PRIVATE) if pattern not in present]:
            file.write(b"\n" * bool(present) + b"\n".join(missing) + b"\n")


def without_paths(settings: Any, name: str = "") -> Any:
    """Cuts each setting that says where something came from on this machine down to its last part."""
    if isinstance(settings, dict):
        return {key: without_paths(value, str(key)) for key, value in settings.items()}
    is_source = name.endswith(("name_or_path", "encoder_name", "_file")) or name in ("encoder", "images", "teacher")
    return Path(settings).name if is_source and isinstance(settings, str) and is_local(settings) else settings


def is_local(name: str) -> bool:
    """A Hub id has at most one slash, and that inside it."""
    return os.path.exists(name) or name.startswith(("/", ".", "~")) or "\\" in name or name.count("/") > 1  # noqa: PTH110
