"""Tries cheaper ways of running `base` on validation rows: `python -m scripts.benchmark.shortcuts DATA`."""

import argparse
import time
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from artfusion_hf.inference.loading import load_runtime
from artfusion_hf.inference.runtime import Runtime

from .ours import cached_scores
from .precision import expected_loss


def merge_tokens(tokens: Tensor, count: int) -> Tensor:
    """Averages the `count` even tokens that are most like an odd one into it (Bolya et al., Token Merging)."""
    even, odd = tokens[0, ::2].float(), tokens[0, 1::2].float()
    likeness, partner = (functional.normalize(even) @ functional.normalize(odd).T).max(dim=1)
    merged, kept = likeness.argsort(descending=True).split([count, len(even) - count])
    odd = odd.scatter_reduce(0, partner[merged, None].expand(-1, odd.shape[1]), even[merged], "mean")
    return torch.cat([even[kept], odd])[None].to(tokens.dtype)


def try_cheaper_passes(base: Runtime, rows: pd.DataFrame, truth: Tensor) -> None:
    pixels = base.processor(list(rows["image"]), return_tensors="pt")["pixel_values"]
    usual, layers = cached_scores(base, list(rows["image"])), base.backbones.get_submodule("encoder.encoder.layers")
    variants: dict[str, tuple[int, dict[int, int]]] = {
        "as shipped": (224, {}),
        "192 pixels": (192, {}),
        "49 tokens merged after layer 6": (224, {6: 49}),
        "49 tokens merged after layer 3": (224, {3: 49}),
        "98 tokens merged after layer 3": (224, {3: 98}),
    }
    for name, (side, merges) in variants.items():
        hooks: list[Any] = [
            layers.get_submodule(str(layer)).register_forward_pre_hook(
                lambda _, given, count=count: (merge_tokens(given[0], count), *given[1:])
            )
            for layer, count in merges.items()
        ]
        smaller, started = functional.interpolate(pixels, side, mode="bilinear", antialias=True), time.process_time()
        scores = base.logits(base.features(smaller))[:, : usual.shape[1]].softmax(dim=1)
        cost = 1000 * (time.process_time() - started) / len(rows)
        for hook in hooks:
            hook.remove()
        right, same = ((scores.argmax(dim=1) == labels).float().mean() for labels in (truth, usual.argmax(dim=1)))
        loss = 100 * expected_loss(usual.numpy(), scores.numpy())
        print(f"{name}: {cost:.0f} ms of CPU, accuracy {right:.1%}, same label {same:.1%}, expected loss {loss:.2f}")


def try_cascade(base: Runtime, rows: pd.DataFrame, truth: Tensor) -> None:
    slow, fast = (cached_scores(runtime, list(rows["image"])) for runtime in (base, load_runtime("fast")[0]))
    for threshold in (0, 0.4, 0.5, 0.6, 0.7, 0.8, 1.01):
        unsure = fast.amax(dim=1) < threshold
        right = (torch.where(unsure[:, None], slow, fast).argmax(dim=1) == truth).float().mean()
        print(f"base where fast is under {threshold}: {unsure.float().mean():.0%} of images, accuracy {right:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds wikiart27/")
    parser.add_argument("experiment", choices=("passes", "cascade"))
    parser.add_argument("--every", type=int, default=1, help="take only every so many rows")
    arguments = parser.parse_args()
    rows = pd.read_csv(arguments.data / "wikiart27/metadata.csv").query("split == 'validation'")[:: arguments.every]
    rows["image"] = [str(arguments.data / "wikiart27" / name) for name in rows["file_name"]]
    base, _ = load_runtime("base")
    truth = torch.tensor([base.model.config.label2id[style] for style in rows["style"]])
    print(f"{len(rows)} validation rows")
    {"passes": try_cheaper_passes, "cascade": try_cascade}[arguments.experiment](base, rows, truth)


if __name__ == "__main__":
    main()
