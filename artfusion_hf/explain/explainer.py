"""The one way in to every method."""

import os
from collections.abc import Sequence
from functools import cache
from typing import Any

import torch
from PIL import Image

from ..auto import ArtFusionNetImageProcessor, ArtFusionNetProcessor
from ..errors import UserError, printable
from ..inference.loading import Classifier, ModelName, image_branch, load_model, model_folder
from ..inference.runtime import Runtime, best_device
from ..inference.text_reader import TextReader
from ..models.heads import all_heads
from ..models.image_reading import ImageSource, read_image
from ..models.pipeline_artfusionnet import IMAGES_ONLY
from .explanation import Explanation
from .methods import DEFAULT_METHOD, METHODS
from .question import Progress, Question, captum
from .targets import choose_target
from .tracing import Tracer, twin
from .words import Word, check_text, weigh_words

MIN_SAMPLES, MAX_SAMPLES = 8, 20_000


class Explainer:
    """Explains a model's answers without touching the model. Threads can share one."""

    def __init__(
        self,
        model: ModelName | Classifier = "base",
        processor: ArtFusionNetImageProcessor | None = None,
    ) -> None:
        if isinstance(model, str | os.PathLike):
            whole = load_model(model).to(best_device())
            processor = processor or ArtFusionNetImageProcessor.from_pretrained(model_folder(model))
        else:
            whole = model
        network = image_branch(whole)
        self.reads_text = network is not whole
        config = self.config = network.config
        self.processor = processor = processor or ArtFusionNetImageProcessor.from_config(config)
        self.heads = all_heads(config)
        transformer = config.encoder_config if config.has_encoder else config
        self.num_layers: int = transformer.num_hidden_layers if config.has_transformer else 0
        self.num_heads: int = transformer.num_attention_heads if config.has_transformer else 0
        self._tracer = Tracer(network)
        parts: dict[str | None, bool] = {"CNN": self._tracer.has_cnn, "Transformer branch": self.num_layers > 0}
        parts |= {"CNN or Transformer branch": any(parts.values()), None: True}
        self.methods = [name for name, method in METHODS.items() if parts[method.needs]]
        self._runtime = cache(lambda: Runtime(twin(network), processor))
        self._reader = cache(lambda: TextReader(twin(whole), ArtFusionNetProcessor.from_config(whole.config)))

    @torch.inference_mode(False)  # Grad-CAM needs gradients, whatever the caller has switched off.
    def explain(
        self,
        image: ImageSource,
        method: str = DEFAULT_METHOD,
        target: str | None = None,
        against: str | None = None,
        layer: int | None = None,
        head: int | None = None,
        progress: Progress | None = None,
        label: str | None = None,
        samples: int | None = None,
        text: str | None = None,
    ) -> Explanation:
        """Maps the evidence for `target`, by default the model's own answer, or for it rather than `against`.

        Args:
            layer, head: For attention, counted from 1. By default, the mean of all.
            progress: The slow methods call it with the passes done and their total.
            label: Which of the model's `heads` to explain, such as "genre". A `target` usually settles that.
            samples: How many passes a slow method makes.
            text: For a text-image model. It has a say in the answer, and the map is of the image branch's part.
        """
        self.check([method], layer, head, samples, text)
        painting = self.read(image)
        question = self.ask(
            painting, target, against, label, text, layer=layer, head=head, samples=samples, progress=progress
        )
        return Explanation.of(question, method, painting, self.processor.crop_to_square)

    def words(
        self,
        image: ImageSource,
        text: str,
        target: str | None = None,
        against: str | None = None,
        label: str | None = None,
    ) -> list[Word]:
        """What each word of `text` adds to a text-image model's log-odds for the target, weightiest first."""
        self.check([], text=text)
        return (
            weigh_words(self.ask(self.read(image), target, against, label, text), self._reader(), text) if text else []
        )

    def read(self, image: ImageSource) -> Image.Image:
        """The upright painting, read as the processor reads it."""
        return read_image(image, min_side=2 * self.processor.image_size)

    def ask(
        self,
        painting: Image.Image,
        target: str | None = None,
        against: str | None = None,
        label: str | None = None,
        text: str | None = None,
        **settings: Any,
    ) -> Question:
        """Makes the one traced pass that any number of methods can then answer from."""
        pixel_values = self.processor(painting, return_tensors="pt")["pixel_values"]
        trace = self._tracer(pixel_values.to(self._tracer.model.device))
        logits = trace.logits.detach().cpu()
        if text:
            logits = self._reader().decide(logits, self._reader().logits([text]))["all_logits"]
        chosen = choose_target(self.config, logits, target, against, label)
        return Question(
            pixel_values, chosen, chosen.probability(logits).item(), trace, self._tracer, self._runtime, **settings
        )

    def expand(self, methods: Sequence[str]) -> list[str]:
        """Spells out `all` and `quick`, and drops repeats."""
        groups = {"all": self.methods, "quick": [name for name in self.methods if METHODS[name].is_quick]}
        return list(dict.fromkeys(name for given in methods for name in groups.get(given.lower(), [given.lower()])))

    def check(
        self,
        methods: Sequence[str],
        layer: int | None = None,
        head: int | None = None,
        samples: int | None = None,
        text: str | None = None,
    ) -> None:
        """Refuses what cannot be done, before any work."""
        for name in methods:
            if name not in self.methods:
                reason = f"{name} needs a {METHODS[name].needs}, which this model lacks" if name in METHODS else None
                reason = reason or f"There is no method {name!r}"
                raise UserError(printable(f"{reason}. Choose from: {', '.join(self.methods)}."))
            if not METHODS[name].is_quick:
                captum()
        for part, number, count in (("layer", layer, self.num_layers), ("head", head, self.num_heads)):
            if number is not None and "attention" not in methods:
                raise UserError(f"A {part} can be chosen only for the method attention.")
            if number is not None and not 1 <= number <= count:
                raise UserError(f"There is no {part} {number}. Choose from 1 to {count}.")
        if samples is not None and not MIN_SAMPLES <= samples <= MAX_SAMPLES:
            raise UserError(f"The number of samples must be from {MIN_SAMPLES} to {MAX_SAMPLES}.")
        if text and not self.reads_text:
            raise UserError(IMAGES_ONLY)
        check_text(text or "")
