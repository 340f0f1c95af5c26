"""Ways to get a classifier: the ordinary trainer, the labels' names alone, or scikit-learn on frozen features."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from torch.nn import functional

from ..errors import UserError
from ..inference.text_tower import has_text_tower
from ..training.fitting import Fitting
from ..training.label_names import COSINE_SCALE, embed_names
from ..training.recipe import Recipe

Classifier = Callable[[pd.DataFrame], np.ndarray]  # From rows to the probabilities of the first label's classes.

_ESTIMATORS: dict[str, Callable[[], Any]] = {
    "probe": lambda: LogisticRegression(C=0.01, max_iter=1000),
    "svm": SVC,
    "knn": lambda: KNeighborsClassifier(metric="cosine", weights="distance"),
}


def fit(method: str, fitting: Fitting, recipe: Recipe, options: dict[str, Any]) -> Classifier:
    if method == "network":
        fitting.run(recipe)
        return lambda rows: fitting.logits(rows)[:, fitting.examples.heads[0].span].softmax(dim=1).numpy()
    if recipe.reads_pixels or recipe.self_supervised:
        raise UserError(f"The method {method} reads frozen features, but the recipe augments or unfreezes.")
    return _zero_shot(fitting, recipe) if method == "zero-shot" else _shallow(method, fitting, options)


def _zero_shot(fitting: Fitting, recipe: Recipe) -> Classifier:
    if not (recipe.pretrained and has_text_tower(fitting.model.config)):
        raise UserError("The method zero-shot needs a pretrained SigLIP encoder.")
    (names,) = embed_names(fitting.model.config, fitting.examples.heads[:1])
    return lambda rows: (COSINE_SCALE * functional.normalize(_pooled(fitting, rows)) @ names.T).softmax(dim=1).numpy()


def _shallow(method: str, fitting: Fitting, options: dict[str, Any]) -> Classifier:
    head = fitting.examples.heads[0]
    train = fitting.examples.part("train", head)
    features, classes = _pooled(fitting, train.rows).numpy(), train.truth[:, head.span].argmax(axis=1)
    if method == "knn":  # A small corpus may have fewer rows than neighbours.
        options = options | {"n_neighbors": min(options.get("n_neighbors", 20), train.size)}
    try:
        pipeline = make_pipeline(StandardScaler(), _ESTIMATORS[method]().set_params(**options)).fit(features, classes)
    except ValueError as error:
        raise UserError(f"The options of {method} are not valid: {error}") from error

    def classify(rows: pd.DataFrame) -> np.ndarray:
        features = _pooled(fitting, rows).numpy()
        if method != "svm":
            return pipeline.predict_proba(features)
        margins = pipeline.decision_function(features)  # These rank the classes, but are not calibrated.
        return softmax(margins if margins.ndim == 2 else np.stack([-margins, margins], axis=1), axis=1)

    return classify


def _pooled(fitting: Fitting, rows: pd.DataFrame) -> torch.Tensor:
    config = fitting.model.config
    if not (config.has_encoder or config.plain_cnn):
        raise UserError("This method reads a pooled output, so it needs an encoder or a checkpoint.")
    cache = fitting.cached(rows)
    return torch.cat([cache.read([digest])["pooled"] for digest in rows["digest"]]).float()
