"""Where unpacked images and cached features live."""

import hashlib
import shutil
from pathlib import Path
from tempfile import NamedTemporaryFile

from huggingface_hub import cached_assets_path

from ..errors import UserError


def cache_folder(kind: str, key: str = "default") -> Path:
    return cached_assets_path("artfusion-hf", namespace=kind, subfolder=key)


def write_whole(path: Path, content: bytes) -> None:
    """A killed process leaves the whole file or none of it."""
    path.parent.mkdir(exist_ok=True)
    with NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as scratch:
        scratch.write(content)
    Path(scratch.name).replace(path)


def store_image(content: bytes) -> str:
    """Gives an embedded or downloaded image a file, so that the rest of the code knows only paths."""
    digest = hashlib.sha256(content).hexdigest()[:32]
    path = cache_folder("images", digest[:2]) / digest
    if not path.exists():
        write_whole(path, content)
    return str(path)


def require_space(folder: Path, size: int, purpose: str) -> None:
    free = shutil.disk_usage(folder).free
    if size > free:
        raise UserError(
            f"{purpose} needs {size / 1e9:.1f} GB in {folder}, which has {free / 1e9:.1f} GB free. "
            "Make room, or set HF_ASSETS_CACHE to a folder on a larger disk."
        )
