"""The models behind the page. Every visitor shares them, and they keep nothing about a request."""

import threading

from ..explain.explainer import Explainer
from ..inference.loading import ModelName
from ..inference.predictor import Predictor


class Engines:
    def __init__(self, model: ModelName, text_model: ModelName | None) -> None:
        self.predictor = Predictor(model)
        self.explainer = Explainer(model)
        self._text_model = text_model or "text-image"
        self._text_predictor = self.predictor if self.predictor.reader and text_model is None else None
        self._loading = threading.Lock()

    @property
    def text_predictor(self) -> Predictor:
        """Loaded on first use, so that the page opens without its downloads."""
        with self._loading:
            if self._text_predictor is None:
                predictor = Predictor(self._text_model)
                predictor.text_columns(wanted=True)
                self._text_predictor = predictor
        return self._text_predictor
