from typing import Any

from . import options


@options.reads_corpus(without=("multi_label",))
def calibrate(
    data: options.Data,
    output: options.OutputFolder,
    model: options.Model = "base",
    overwrite: options.Overwrite = False,
    **corpus: Any,
) -> None:
    """Copy a model, with `plausible` and `is_artwork` fitted to the validation part of this data."""
    from ..training import recalibration

    rows = recalibration.calibrate(data, output, model, overwrite, **corpus)
    print(f"Wrote {output}, calibrated on {rows} validation images.")
