"""Study files: a shared recipe, and the variants that change it. docs/studies.md explains each key."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import ConfigDict, Field, ValidationError, model_validator

from ..errors import UserError
from ..training.recipe import Count, Recipe, Settings
from .damage import Damage

BUILT_IN = Path(__file__).parent / "built_in"
MAX_SEEDS = 100

Changes = Mapping[str, Any]
Name = Annotated[str, Field(min_length=1, max_length=80)]


class Variant(Settings):
    """Any other key is a change to the recipe."""

    model_config = ConfigDict(extra="allow")

    recipe: str | dict[str, Any] | None = None
    checkpoint: str | None = None
    method: Literal["network", "zero-shot", "probe", "svm", "knn"] = "network"
    options: dict[str, Any] = Field(default_factory=dict)
    search: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)
    protocol: Literal["given", "artist", "image", "augment-then-split"] = "given"
    copies: int = Field(0, ge=0, le=5)
    damage: Damage | None = None
    test_on: str | None = None

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        if self.protocol == "augment-then-split" and not self.copies:
            raise ValueError("augment-then-split needs copies")
        if self.method in ("network", "zero-shot") and (self.options or any("options." in key for key in self.search)):
            raise ValueError("options are for the methods probe, svm and knn")
        return self


class Study(Settings):
    """The first variant is the one that the others are compared with."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    format_version: Literal[1] = 1
    description: str = ""
    seeds: int = Field(5, ge=1, le=MAX_SEEDS)
    split: Literal["test", "validation"] = "test"
    test_rows: Count | None = None
    recipe: str | dict[str, Any] = Field(default_factory=dict)
    variants: dict[Name, Variant] = Field(min_length=1)

    @classmethod
    def load(cls, study: str | os.PathLike[str], **overrides: Any) -> Self:
        """Reads a built-in study by name, or a YAML file. Overrides that are `None` are ignored."""
        built_in = {path.stem: path for path in sorted(BUILT_IN.glob("*.yaml"))}
        path = built_in.get(str(study), Path(study))
        if not path.is_file():
            raise UserError(f"The study {study} is not a file, nor one of: {', '.join(built_in)}.")
        try:
            written = cls.model_validate(yaml.safe_load(path.read_bytes())).model_dump()
            return cls.model_validate(written | {name: value for name, value in overrides.items() if value is not None})
        except ValidationError as error:
            faults = (": ".join([*map(str, fault["loc"]), fault["msg"]]) for fault in error.errors())
            raise UserError(f"The study is not valid. {'; '.join(faults)}.") from error
        except yaml.YAMLError as error:
            raise UserError(f"Cannot read the study: {error}") from error


@dataclass(frozen=True)
class Candidate:
    """One way to fit a variant. `chosen` is what sets it apart from the others in the variant's search."""

    recipe: Recipe
    options: dict[str, Any]
    chosen: dict[str, Any]


@dataclass(frozen=True)
class Plan:
    """A variant with every setting worked out."""

    name: str
    variant: Variant
    candidates: list[Candidate]

    @property
    def is_seeded(self) -> bool:
        """The other methods draw no random numbers."""
        return self.variant.method == "network"

    @property
    def changes_depth(self) -> bool:
        own = _changed({"model": {}}, self.variant.model_extra or {})["model"]
        return "num_hidden_layers" in own or "model.num_hidden_layers" in self.variant.search

    @property
    def fitting(self) -> str:
        """The same for variants that differ only in what they are scored on, which share their fitted models."""
        settings = self.variant.model_dump(include={"checkpoint", "method", "protocol", "copies"})
        return repr(
            [settings, [(each.recipe.model_dump(exclude_defaults=True), each.options) for each in self.candidates]]
        )


def make_plans(study: Study, changes: Changes, preset: str | None) -> list[Plan]:
    """`changes` apply to every variant's starting recipe, and `preset` only to the shared one."""
    plans = []
    for name, variant in study.variants.items():
        try:
            start = _recipe(variant.recipe) if variant.recipe is not None else _recipe(study.recipe, preset)
            settings = _changed(start.model_dump() | {"options": variant.options}, changes)
            settings = _changed(settings, variant.model_extra or {})
            if variant.checkpoint:
                plain = {"cnn_name": variant.checkpoint.removeprefix("timm/"), "plain_cnn": True, "use_cnn": True}
                settings = _changed(settings, {"model": plain})
            grid = [dict(zip(variant.search, values, strict=True)) for values in product(*variant.search.values())]
            plans.append(Plan(name, variant, [_candidate(_changed(settings, chosen), chosen) for chosen in grid]))
        except UserError as error:
            raise UserError(f"Variant {name}: {error}") from error
    return plans


def read_changes(assignments: Sequence[str]) -> dict[str, Any]:
    """Reads arguments such as `model.fusion=gated`."""
    changes = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not key or not equals:
            raise UserError(f"--set takes KEY=VALUE, such as learning_rate=0.001, not {assignment}.")
        try:
            changes[key] = yaml.safe_load(value)
        except yaml.YAMLError as error:
            raise UserError(f"Cannot read the value in --set {assignment}.") from error
    return changes


def _recipe(given: str | dict[str, Any], preset: str | None = None) -> Recipe:
    return Recipe.load(given if isinstance(given, str) else _validated(given), preset=preset)


def _validated(settings: dict[str, Any]) -> Recipe:
    if "recipe" in settings:  # `load` would take it for a file's name.
        raise UserError("The recipe is not valid. A recipe cannot name another.")
    return Recipe.load(**settings)


def _changed(settings: dict[str, Any], changes: Changes) -> dict[str, Any]:
    """`model` and `options` change a field at a time. `a.b: 1` is short for `a: {b: 1}`."""
    settings = dict(settings)
    for key, value in changes.items():
        name, dot, field = key.partition(".")
        value = {field: value} if dot else value
        is_merged = isinstance(value, dict) and isinstance(settings.get(name), dict) and name != "unfreeze"
        settings[name] = settings[name] | value if is_merged else value
    return settings


def _candidate(settings: dict[str, Any], chosen: dict[str, Any]) -> Candidate:
    options = settings.pop("options")
    recipe = _validated(settings)
    if not isinstance(options, dict):
        raise UserError("The options are not valid: they need names, such as options.C.")
    if recipe.seed:
        raise UserError("A study sets the seeds itself. Choose how many with --seeds.")
    if recipe.text:
        raise UserError("A study compares image models, so its recipe cannot have text.")
    return Candidate(recipe, options, chosen)
