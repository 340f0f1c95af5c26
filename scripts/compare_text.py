"""Compares the branches of text-image models and the rules that join them, on test rows, over several seeds."""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from artfusion_hf.training.recipe import Recipe, Text
from artfusion_hf.training.run import train


def paper(has_changes: bool, is_small: bool = False) -> Recipe:
    """The small version, for a CPU, has a frozen DINOv2-S for its ViT."""
    recipe = Recipe.load("text-image")
    if is_small:
        recipe = Recipe(model={"use_cnn": False, "encoder_name": "facebook/dinov2-small"}, extra_label_weight=1)
    text = Text(model={"text_architecture": "textcnn", "text_attention": has_changes})
    return Recipe.load(recipe, model=recipe.model | {"overlap_patches": has_changes}, text=text)


VARIANTS = {
    "default": Recipe(),
    "paper": paper(True),
    "paper-unchanged": paper(False),
    "small-paper": paper(True, is_small=True),
    "small-paper-unchanged": paper(False, is_small=True),
}


def run(data: str, variant: str, labels: list[str], text: list[str], seed: int) -> dict[str, Any]:
    """Each label's findings about the text, from one model."""
    with TemporaryDirectory() as folder:
        train(data, folder, VARIANTS[variant], seed=seed, label=labels, text=text)
        reports = [json.loads(file.read_bytes()) for file in Path(folder).glob("metrics*.json")]
    return {report["label"].lower(): report["text"] for report in reports}


def table(results: Path) -> str:
    rows = [
        {"row": f"{file.name.partition('_')[0]}: {name}", "label": label, "value": 100 * value}
        for file in sorted(results.glob("*.json"))
        for label, found in json.loads(file.read_bytes()).items()
        for name, value in {
            **{name: scores["accuracy"] for name, scores in found["rules"].items()},
            **{name: found[name]["accuracy"] for name in ("masked", "masked_text")},
            **{name: found[name] for name in ("text_weight", "contains_label", "names_artist", "has_date")},
        }.items()
    ]
    cells = pd.DataFrame(rows).groupby(["row", "label"], sort=False)["value"]
    return cells.agg(lambda values: f"{values.mean():.1f} ± {values.std():.1f}").unstack(sort=False).to_string()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("variants", nargs="+", choices=list(VARIANTS))
    parser.add_argument("--output", type=Path, required=True, help="keeps finished runs, which are not repeated")
    parser.add_argument("--labels", nargs="+", default=["type", "school", "timeframe"])
    parser.add_argument("--text", nargs="+", default=["title", "description"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--together", action="store_true", help="one model learns all the labels")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    for seed in arguments.seeds:
        for variant in arguments.variants:
            for labels in [arguments.labels] if arguments.together else [[label] for label in arguments.labels]:
                file = arguments.output / f"{variant}_{'-'.join(labels)}_{seed}.json"
                if not file.exists():
                    file.write_text(json.dumps(run(arguments.data, variant, labels, arguments.text, seed)))
    print(table(arguments.output))


if __name__ == "__main__":
    main()
