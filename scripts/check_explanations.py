"""Checks of the explanations that need a trained model: `halves` of two paintings, and the `cost` of each method."""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from artfusion_hf.data.loading import read_corpus
from artfusion_hf.data.options import CorpusOptions
from artfusion_hf.explain.explainer import Explainer
from artfusion_hf.explain.faithfulness import mean_with_interval, shuffled_rows
from artfusion_hf.explain.methods import METHODS
from artfusion_hf.inference.loading import image_branch, load_model
from artfusion_hf.inference.runtime import Runtime
from artfusion_hf.outputs import write_json
from artfusion_hf.workers import progress


def side_by_side(left: Image.Image, right: Image.Image, side: int) -> Image.Image:
    joined = right.resize((side, side))
    joined.paste(left.resize((side, side)).crop((0, 0, side // 2, side)))
    return joined


def halves(arguments: argparse.Namespace) -> dict[str, Any]:
    """How often the map for a style is higher, on average, on the half that is of that style."""
    explainer = Explainer(arguments.model)
    corpus = read_corpus(arguments.data, CorpusOptions(), fallback_label=explainer.heads[0].name)
    rows = shuffled_rows(corpus, arguments.split)[["image", corpus.require_label()]].dropna().to_numpy()
    pairs = [pair for pair in zip(rows[::2], rows[1::2], strict=False) if pair[0][1] != pair[1][1]][: arguments.pairs]
    favours: dict[str, list[bool]] = {name: [] for name in arguments.method or ("gradcam", "shap", "lime")}
    recognised = []
    for pair in progress(pairs, "Halves"):
        left, right = paintings = [explainer.read(image) for image, _ in pair]
        joined = side_by_side(left, right, explainer.processor.image_size)
        passes: dict[bytes, torch.Tensor] = {}
        for painting, (_, style), sign in zip(paintings, pair, (1, -1), strict=True):
            recognised.append(explainer.ask(painting).target.name == style)
            question = explainer.ask(joined, style, passes=passes)
            for name, results in favours.items():
                on_left, on_right = METHODS[name].compute(question).chunk(2, dim=1)
                results.append(bool(sign * (on_left.mean() - on_right.mean()) > 0))

    groups, both = np.arange(len(pairs)).repeat(2), np.reshape(recognised, (-1, 2)).all(axis=1).repeat(2)
    subsets = {"all pairs": np.ones_like(both), "pairs that the model labels rightly when apart": both}
    return {
        title: {"pairs": int(chosen.sum()) // 2}
        | {name: mean_with_interval(np.array(results)[chosen], groups[chosen]) for name, results in favours.items()}
        for title, chosen in subsets.items()
        if chosen.any()
    }


def seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def cost(arguments: argparse.Namespace) -> dict[str, Any]:
    """On the CPU, from a decoded painting to its map or its logits, with the model loaded."""
    model = image_branch(load_model(arguments.model))
    explainer = Explainer(model)
    runtime, painting = Runtime(model, explainer.processor), explainer.read(arguments.image)
    pixels = partial(explainer.processor.preprocess, painting, return_tensors="pt")
    with torch.no_grad():
        times = {"forward pass": seconds(lambda: model(**pixels()), 9)}
    times["forward pass of predict"] = seconds(lambda: runtime.logits(runtime.features(**pixels())), 9)
    for name in arguments.method or explainer.methods:
        times[name] = seconds(partial(explainer.explain, painting, name), 9 if METHODS[name].is_quick else 1)
    return {"threads": torch.get_num_threads(), "seconds": {name: round(value, 3) for name, value in times.items()}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for check in (halves, cost):
        command = commands.add_parser(check.__name__, help=check.__doc__)
        command.set_defaults(check=check)
        command.add_argument("data" if check is halves else "image")
        command.add_argument("--model", default="base")
        command.add_argument("--method", action="append", choices=METHODS)
        command.add_argument("--output", type=Path, help="a folder for the result")
    commands.choices["halves"].add_argument("--split", default="test")
    commands.choices["halves"].add_argument("--pairs", type=int, default=50)
    arguments = parser.parse_args()
    result = arguments.check(arguments)
    print(json.dumps(result, indent=2))
    if arguments.output:
        arguments.output.mkdir(parents=True, exist_ok=True)
        write_json(arguments.output / f"{arguments.check.__name__}.json", result)


if __name__ == "__main__":
    main()
