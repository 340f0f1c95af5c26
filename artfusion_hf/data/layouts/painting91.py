"""Painting-91: `Images/`, with MATLAB files of names, one-hot labels and splits in `Labels/` and `Labels_Style/`."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from ...errors import UserError
from ..files import Folder
from ..listing import Listing
from ..options import CorpusOptions


def read_painting91(folder: Folder, options: CorpusOptions) -> Listing | None:
    """Only some of the paintings have a style, and the two tasks have their own splits."""
    has_artists = folder.matching(r"Labels/image_names\.mat")
    has_styles = folder.matching(r"Labels_Style/image_names_style\.mat")
    if not has_artists and not has_styles:
        return None
    by_style = has_styles and not (has_artists and options.task == "artist")
    directory, suffix = (Path(has_styles[0]).parent, "_style") if by_style else (Path(has_artists[0]).parent, "")

    def load(name: str) -> np.ndarray:
        path = folder.root / directory / f"{name}{suffix}.mat"
        try:
            return loadmat(path, squeeze_me=True)[name + suffix]
        except (OSError, KeyError, ValueError, MatReadError) as error:
            raise UserError(f"Cannot read Painting-91's {path}: {error}") from error

    files = [str(name).strip() for name in load("image_names")]
    rows = {
        "file": files,
        "image": [folder.locate(file) for file in files],
        "artist": [re.sub(r"_?\d+$", "", Path(file).stem) for file in files],
        "split": np.where(load("trainset"), "train", "test"),
    }
    if by_style:  # The files number the styles and do not name them.
        rows["style"] = [f"style_{index + 1}" for index in load("labels").argmax(axis=1)]
    return Listing(pd.DataFrame(rows, dtype=object))
