"""The files of a Space. The package is not on PyPI, so a copy of it goes beside the launcher."""

import shutil
import sys
from importlib.metadata import requires, version
from pathlib import Path

from packaging.requirements import Requirement

from ..errors import require_extra
from ..models.hub_files import pinned

_PACKAGE = Path(__file__).parent.parent

_CARD = """\
---
title: ArtFusionNet
emoji: 🎨
sdk: gradio
sdk_version: {gradio}
python_version: "{python}"
app_file: app.py
short_description: Name the style of a painting, and see why
---

# ArtFusionNet

Give it a painting, and see the styles that it most resembles and why. The built-in models' weights are for
non-commercial research only.

`artfusion push user/name --space` uploads these files with a copy of the package, and `artfusion demo` serves the same
page on your own machine.
"""

_LAUNCHER = '''\
"""The entry point of the Space, which must listen beyond its own container."""

import os
from pathlib import Path

from artfusion_hf.app.demo import launch

if __name__ == "__main__":
    own_model = Path(__file__).parent / "model"
    launch(own_model if own_model.is_dir() else "base", host="0.0.0.0" if "SPACE_ID" in os.environ else "127.0.0.1")
'''


def write_launcher(folder: Path) -> None:
    """This is all of `spaces_app/`."""
    require_extra("A Space", "gradio", "captum")
    needs = [Requirement(line) for line in requires("artfusion-hf") or ()]
    packages = sorted({"captum", *(need.name for need in needs if not need.marker)})
    card = _CARD.format(gradio=version("gradio"), python="{}.{}".format(*sys.version_info))
    for name, content in {"README.md": card, "app.py": _LAUNCHER, "requirements.txt": pinned(packages)}.items():
        (folder / name).write_text(content, encoding="utf-8")


def write_space(folder: Path) -> None:
    write_launcher(folder)
    shutil.copytree(_PACKAGE, folder / _PACKAGE.name, ignore=shutil.ignore_patterns("__pycache__", ".*"))
