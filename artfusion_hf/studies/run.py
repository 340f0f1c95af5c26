"""From a study file and a source to a report."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..data.corpus import Corpus
from ..data.loading import read_corpus
from ..data.options import CorpusOptions
from ..data.sources import Source, source_name
from ..errors import UserError, announce
from ..models.heads import trained_heads
from ..outputs import check_output, staged, write_json
from ..training.examples import Examples, label_settings
from ..training.recipe import Recipe
from .definition import Changes, Plan, Study, Variant, make_plans
from .report import write_report
from .runner import RUNS_FOLDER, Runner
from .workbench import Workbench

_CLAIM = Path(RUNS_FOLDER, "study.json")


def study(
    name: str | os.PathLike[str],
    source: Source,
    output: str | os.PathLike[str],
    seeds: int | None = None,
    variants: Sequence[str] = (),
    recipe: str | None = None,
    preset: str | None = None,
    changes: Changes | None = None,
    split: str | None = None,
    test_rows: int | None = None,
    test_on: Sequence[str] = (),
    overwrite: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Runs a built-in study or a file, writes its report to `output`, and returns its statistics.

    `changes` are recipe settings for every variant, and `options` are those of `load_corpus`. Called again, it does
    only the runs that are missing.
    """
    output, corpus_options = Path(output), CorpusOptions(**options)
    definition = Study.load(name, seeds=seeds, recipe=recipe, split=split, test_rows=test_rows)
    plans = make_plans(_with_collections(definition, test_on), changes or {}, preset)
    chosen = _choose(plans, variants)
    _check_models(chosen)
    # More seeds, or other variants of the same study, add to what is there. Anything else would replace its report.
    claim = definition.model_dump(include={"recipe", "split", "test_rows"})
    claim |= {"study": Path(name).stem, "data": source_name(source), "preset": preset, "changes": changes or {}}
    claim = json.loads(json.dumps(claim | asdict(corpus_options), default=str))
    check_output(output, overwrite or _may_resume(output, claim), as_folder=True)

    corpus = _read(source, corpus_options, definition.split)
    (output / RUNS_FOLDER).mkdir(parents=True, exist_ok=True)
    write_json(output / _CLAIM, claim)
    runner = Runner(definition, corpus, Workbench(plans), output)
    outcomes = runner.run(chosen)
    if not outcomes:
        raise UserError(f"No variant could be run. {next(iter(runner.not_run.values()))}")

    context = {name: claim[name] for name in ("study", "data", "split", "test_rows", "max_rows")}
    context |= {"description": definition.description, "seeds": definition.seeds, "label": corpus.label}
    context |= {
        "split_method": corpus.split_method,
        "bootstrap_unit": "artist" if corpus.group_columns[1:] else "image",
    }
    context |= {"not_run": runner.not_run, "skipped": [asdict(item) for item in corpus.skipped]}
    with staged(output) as folder:
        return write_report(folder, outcomes, context)


def _with_collections(definition: Study, sources: Sequence[str]) -> Study:
    """Adds, for each other collection, the first variant scored on it."""
    first: Variant = next(iter(definition.variants.values()))
    added = {f"on {source_name(source)}": first.model_copy(update={"test_on": source}) for source in sources}
    return definition.model_copy(update={"variants": definition.variants | added})


def _choose(plans: list[Plan], names: Sequence[str]) -> list[Plan]:
    known = [plan.name for plan in plans]
    if unknown := set(names) - set(known):
        raise UserError(f"The study has no variant {min(unknown)}. Choose from: {', '.join(known)}.")
    return [plan for plan in plans if not names or plan.name in names]


def _check_models(plans: list[Plan]) -> None:
    """Finds a mistake in the last variant before the first is trained."""
    for plan in plans:
        for candidate in plan.candidates:
            try:
                candidate.recipe.config()
            except UserError as error:
                if not isinstance(error.__cause__, OSError):  # An encoder that cannot be fetched is only not run.
                    raise UserError(f"Variant {plan.name}: {error}") from error


def _may_resume(output: Path, claim: dict[str, Any]) -> bool:
    with suppress(OSError, ValueError):
        return json.loads((output / _CLAIM).read_bytes()) == claim or not (output / "results.csv").exists()
    return False


def _read(source: Source, options: CorpusOptions, split: str) -> Corpus:
    corpus = read_corpus(source, options)
    if corpus.is_multi_label(label := corpus.require_label()):
        raise UserError(f"A study needs one class an image, and {label} lists several.")
    examples = Examples.choose(corpus, trained_heads(Recipe().config(**label_settings(corpus))))
    if not examples.part(split, examples.heads[0]).size:
        raise UserError(f"The data has no labelled {split} rows. Pass --split validation, or --split-by to split anew.")
    announce(corpus.skipped)
    return corpus
