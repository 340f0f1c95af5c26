"""Does the runs that a study still lacks, and keeps each as it finishes."""

import hashlib
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..data.corpus import Corpus
from ..data.loading import read_corpus
from ..data.options import CorpusOptions
from ..errors import UserError, logger, printable
from ..models.pretrained_backbones import BackboneUnavailableError
from ..training.examples import Examples
from ..training.fitting import Fitting
from .clock import Clock
from .costs import measure_costs
from .definition import Candidate, Plan, Study
from .methods import Classifier, fit
from .outcomes import FORMAT_VERSION, Outcome, measures
from .protocols import GROUP, arrange, overlap, scored_rows
from .workbench import Workbench

RUNS_FOLDER = "runs"


@dataclass
class Fitted:
    fitting: Fitting
    classify: Classifier
    candidate: Candidate
    facts: dict[str, Any]


@dataclass
class Runner:
    """A run's file is named after all that decides it, so a changed study redoes only what has changed."""

    study: Study
    corpus: Corpus
    workbench: Workbench
    output: Path
    not_run: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        rows = self.corpus.rows[["digest", "split", *self.corpus.labels, *self.corpus.group_columns[1:]]]
        self.data_key = _digest(rows.to_csv(index=False))
        self.collection_keys: dict[str | None, str | None] = {None: None}
        self.work = self.output / RUNS_FOLDER / ".checkpoints"

    def run(self, plans: Sequence[Plan]) -> dict[str, list[Outcome]]:
        """Returns an outcome a seed for each variant. One that cannot be run goes to `not_run`, with the reason."""
        families: dict[str, list[Plan]] = {}
        for plan in plans:
            families.setdefault(plan.fitting, []).append(plan)
            if (source := plan.variant.test_on) and source not in self.collection_keys:
                rows = read_corpus(source, CorpusOptions(split_by="image")).rows
                self.collection_keys[source] = _digest(rows.drop(columns="image").to_csv(index=False))
        pending = [(family, seeds) for family in families.values() if (seeds := self._missing_seeds(family))]
        self.clock = Clock(sum(len(seeds) + len(family[0].candidates) - 1 for family, seeds in pending))
        logger.info("%d variants, %d seeds: %d runs to do.", len(plans), self.study.seeds, self.clock.total)
        for family, seeds in pending:
            try:
                self._run_family(family, seeds)
            except (UserError, BackboneUnavailableError) as error:
                self._give_up(family, error)
        finished = (plan for plan in plans if plan.name not in self.not_run)
        return {plan.name: list(filter(None, self._outcomes(plan))) for plan in finished}

    def _run_family(self, family: list[Plan], seeds: list[int]) -> None:
        plan, scored = family[0], {}
        corpus = arrange(self.corpus, plan.variant)
        earlier = next((outcome.facts for outcome in self._outcomes(plan) if outcome), None)
        costs = earlier and earlier["costs"]
        candidates = [each for each in plan.candidates if not earlier or each.chosen == earlier["chosen"]]
        for seed in seeds:
            trials = (self._fit(plan, corpus, candidate, seed) for candidate in candidates or plan.candidates)
            fitted = max(trials, key=lambda trial: trial.facts["validation"]["accuracy"])
            candidates, examples = [fitted.candidate], fitted.fitting.examples
            costs = costs or measure_costs(fitted.fitting.model)
            for member in (member for member in family if member.name not in self.not_run):
                try:
                    if member.name not in scored:
                        scored[member.name] = scored_rows(
                            examples, member.variant, self.study.split, self.study.test_rows
                        )
                except UserError as error:
                    self._give_up([member], error)
                    continue
                part = scored[member.name]
                facts = fitted.facts | {"costs": costs, "tries": len(plan.candidates)} | overlap(examples, part)
                outcome = Outcome(fitted.classify(part.rows), _classes(part), part.rows[GROUP].to_numpy(int), facts)
                outcome.save(self._path(member, seed))
            shutil.rmtree(self._checkpoints(plan, seed), ignore_errors=True)

    def _fit(self, plan: Plan, corpus: Corpus, candidate: Candidate, seed: int) -> Fitted:
        recipe = candidate.recipe.model_copy(update={"seed": seed})
        work = self._checkpoints(plan, seed) / str(plan.candidates.index(candidate))
        fitting = self.workbench.fitting(corpus, recipe, plan.variant.checkpoint, work)
        examples, config = fitting.examples, fitting.model.config
        if config.has_encoder and plan.changes_depth:
            raise UserError("num_hidden_layers is the depth of our own Transformer, and this model has an encoder.")
        size, validation = examples.part("train").size, examples.part("validation", examples.heads[0])
        recipe = recipe.sized_for(size, config.num_labels)
        started = time.monotonic()
        with self.clock.sampling(fitting.model.classifier, size * (recipe.epochs or 1)):
            classify = fit(plan.variant.method, fitting, recipe, candidate.options)
        scores = measures(classify(validation.rows), _classes(validation))
        seconds = time.monotonic() - started - fitting.record["caching_seconds"]
        self.clock.finished(f"{plan.name}, seed {seed}", seconds)
        facts = {
            "chosen": candidate.chosen,
            "validation": {name: scores[name] for name in ("accuracy", "macro_f1", "loss")},
            "train_rows": size,
            "epochs": len(fitting.record.get("history", [])),
            "best_epoch": fitting.record.get("best_epoch"),
            "backbones": ("tuned" if recipe.pretrained else "from scratch") if recipe.unfreeze else "frozen",
            "seconds": seconds,
        }
        return Fitted(fitting, classify, candidate, facts)

    def _give_up(self, plans: list[Plan], error: Exception) -> None:
        for plan in plans:
            self.not_run.setdefault(plan.name, str(error))
            logger.warning("Not run: %s. %s", printable(plan.name), printable(str(error)))

    def _missing_seeds(self, family: list[Plan]) -> list[int]:
        seeds = range(self.study.seeds if family[0].is_seeded else 1)
        return [seed for seed in seeds if not all(Outcome.load(self._path(plan, seed)) for plan in family)]

    def _outcomes(self, plan: Plan) -> list[Outcome | None]:
        return [Outcome.load(self._path(plan, seed)) for seed in range(self.study.seeds)]

    def _checkpoints(self, plan: Plan, seed: int) -> Path:
        return self.work / _digest(self.data_key, plan.fitting, seed)

    def _path(self, plan: Plan, seed: int) -> Path:
        damage = plan.variant.damage and plan.variant.damage.model_dump(exclude_none=True)
        scoring = self.study.split, self.study.test_rows, damage, self.collection_keys[plan.variant.test_on]
        key = _digest(FORMAT_VERSION, self.data_key, plan.fitting, scoring, seed if plan.is_seeded else 0)
        return self.output / RUNS_FOLDER / f"{key}.safetensors"


def _classes(examples: Examples) -> np.ndarray:
    return examples.truth[:, examples.heads[0].span].argmax(axis=1)


def _digest(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]
