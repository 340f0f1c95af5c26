"""Fits `plausible` and `is_artwork` anew for a model that is already trained."""

import os
import shutil
from pathlib import Path
from typing import Any

from ..data.loading import read_corpus
from ..data.options import CorpusOptions
from ..data.sources import Source
from ..errors import UserError, announce
from ..inference.loading import ModelName, image_branch, load_model, model_folder
from ..inference.provenance import read_run, seen_digests
from ..models.heads import trained_heads
from ..outputs import check_output, staged
from . import processes
from .distill_labels import adopt_heads
from .examples import Examples
from .fitting import Fitting
from .text_fitting import MultimodalFitting
from .trust import add_trust


def calibrate(
    source: Source, output: str | os.PathLike[str], model: ModelName = "base", overwrite: bool = False, **options: Any
) -> int:
    """Writes a copy of the model whose answers are unchanged. Returns the number of validation rows that it used."""
    check_output(Path(output), overwrite, as_folder=True)
    folder = model_folder(model)
    network = load_model(folder).to(processes.device())
    heads, text_columns = trained_heads(image_branch(network).config), getattr(network.config, "text_columns", ())
    corpus = read_corpus(source, CorpusOptions(**options), heads[0].name, text_columns)
    adopt_heads(corpus, heads, "model")
    learnt = corpus.rows["copy_group"][corpus.rows["digest"].isin(seen_digests(folder, ("train",)))]
    corpus.rows.loc[corpus.rows["copy_group"].isin(learnt), "split"] = "train"  # On these it is too sure.
    examples = Examples.choose(corpus, heads)
    if not examples.part("train").size:
        raise UserError("The data needs a train part too, for how common each class is.")
    announce(corpus.skipped)
    with staged(Path(output)) as scratch:
        fitting = (MultimodalFitting if text_columns else Fitting)(network, examples, scratch, scratch)
        fitting.record["tuned_backbones"] = (read_run(folder) or {}).get("tuned_backbones", False)
        add_trust(fitting)
        shutil.rmtree(scratch / "features", ignore_errors=True)
        for file in folder.iterdir():
            if file.is_file() and file.suffix not in (".py", ".safetensors"):
                shutil.copyfile(file, scratch / file.name)
        network.save_pretrained(scratch)
    return examples.part("validation").size
