"""Builds and trains a study's models, which share whatever is frozen: backbones, features and the label prior."""

from collections.abc import Sequence
from pathlib import Path

import torch
from transformers import set_seed

from ..auto import ArtFusionNetForImageClassification, ArtFusionNetImageProcessor
from ..data.corpus import Corpus
from ..errors import UserError
from ..inference.runtime import Runtime
from ..models.backbones import ArtFusionNetBackbones, Features
from ..models.heads import trained_heads
from ..training import processes
from ..training.examples import Examples
from ..training.feature_cache import FeatureCache
from ..training.fitting import Fitting
from ..training.preparation import configure, prepare
from ..training.recipe import Recipe
from .definition import Plan
from .foreign import HeadlessClassifier

_MEMORY = 2 * 2**30
_BRANCHES = {"use_cnn", "use_transformer"}
# The backbones' output does not depend on these. One that is missing here costs only a reload.
_HEAD_FIELDS = {"use_dilation", "dilations", "use_pyramid_pooling", "pyramid_bins", "use_fusion", "fusion"}
_HEAD_FIELDS |= {"fusion_reach", "feature_dropout", "hidden_dropout", "hidden_size", "intermediate_size"}
_HEAD_FIELDS |= {"num_hidden_layers", "num_attention_heads"}


class KeptFeatures(FeatureCache):
    """Keeps what it has read in memory, up to a limit, because a study reads every image hundreds of times."""

    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self.kept: dict[tuple[str, int], Features] = {}

    def read(self, digests: Sequence[str], views: Sequence[int] | None = None) -> Features:
        rows = list(map(self._read_one, digests, views or [0] * len(digests)))
        return {name: torch.cat([row[name] for row in rows]) for name in rows[0]}

    def _read_one(self, digest: str, view: int) -> Features:
        if (row := self.kept.get((digest, view))) is None:
            row = super().read([digest], [view])
            if len(self.kept) * sum(values.nbytes for values in row.values()) < _MEMORY:
                self.kept[digest, view] = row
        return row


class Frozen:
    """A pair of backbones, with what they have made of the images and of the labels' names."""

    def __init__(self, model: ArtFusionNetForImageClassification) -> None:
        self.backbones = model.backbones
        self.runtime = Runtime(model, ArtFusionNetImageProcessor.from_config(model.config))
        self.cache = KeptFeatures(self.runtime)
        self.priors: dict[str, dict[str, torch.Tensor]] = {}


class SharedFitting(Fitting):
    def __init__(self, model: ArtFusionNetForImageClassification, examples: Examples, work: Path, frozen: Frozen):
        super().__init__(model, examples, work, work)
        self._frozen, self.priors = (frozen.runtime, frozen.cache), frozen.priors

    def _start_from_names(self, recipe: Recipe) -> None:
        if self.model.label_prior is None:
            return
        rows = self.examples.part("validation").rows
        key = repr([recipe.label_prior, self.examples.heads, list(rows["digest"])])
        if key not in self.priors:
            super()._start_from_names(recipe)
            self.priors[key] = {name: values.clone() for name, values in self.model.label_prior.state_dict().items()}
        self.model.label_prior.load_state_dict(self.priors[key])


class Workbench:
    """Holds one pair of backbones at a time."""

    def __init__(self, plans: Sequence[Plan]) -> None:
        recipes = ((candidate.recipe, plan.variant.checkpoint) for plan in plans for candidate in plan.candidates)
        self.in_study = {_backbones_key(*each) for each in recipes}
        self.held: dict[str, Frozen] = {}

    def fitting(self, corpus: Corpus, recipe: Recipe, checkpoint: str | None, work: Path) -> Fitting:
        """An untrained model, ready for `run`."""
        config = configure(recipe, corpus, None)
        examples = Examples.choose(corpus, trained_heads(config))
        if recipe.unfreeze or recipe.self_supervised:
            return Fitting(_own_model(corpus, recipe, checkpoint), examples, work, work)

        frozen = self._frozen(corpus, self._whole(recipe, checkpoint) if config.encoder_config else recipe, checkpoint)
        encoder = frozen.backbones.encoder if config.has_encoder else None
        set_seed(recipe.seed)
        try:
            backbones = ArtFusionNetBackbones(config, frozen.backbones.cnn, encoder)
            model = ArtFusionNetForImageClassification(config, backbones).to(processes.device())
        except (RuntimeError, ValueError, AssertionError) as error:
            raise UserError(f"The recipe's model cannot be built: {error}") from error
        return SharedFitting(model, examples, work, frozen)

    def _whole(self, recipe: Recipe, checkpoint: str | None) -> Recipe:
        """A variant that switches a pretrained branch off reads the features of the one that has both."""
        whole = _without(recipe, _BRANCHES)
        return whole if _backbones_key(whole, checkpoint) in self.in_study else recipe

    def _frozen(self, corpus: Corpus, recipe: Recipe, checkpoint: str | None) -> Frozen:
        key = _backbones_key(recipe, checkpoint)
        if key not in self.held:
            self.held.clear()
            self.held[key] = Frozen(_own_model(corpus, recipe.model_copy(update={"seed": 0}), checkpoint))
        return self.held[key]


def _own_model(corpus: Corpus, recipe: Recipe, checkpoint: str | None) -> ArtFusionNetForImageClassification:
    if checkpoint is None or checkpoint.startswith("timm/"):
        return prepare(corpus, recipe)[0]
    config = configure(recipe, corpus, None)
    set_seed(recipe.seed)
    backbones = ArtFusionNetBackbones(config, HeadlessClassifier(checkpoint, config.image_size))
    return ArtFusionNetForImageClassification(config, backbones).eval().to(processes.device())


def _backbones_key(recipe: Recipe, checkpoint: str | None) -> str:
    return repr([checkpoint, recipe.preset, recipe.pretrained, sorted(_without(recipe, _HEAD_FIELDS).model.items())])


def _without(recipe: Recipe, fields: set[str]) -> Recipe:
    return recipe.model_copy(update={"model": {name: recipe.model[name] for name in recipe.model.keys() - fields}})
