"""Results as people read them in a terminal."""

from pathlib import Path
from typing import Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table

from ..errors import printable

_EXAMPLES = 10


def finish(metrics: dict[str, Any], output: Path) -> None:
    print(f"{metrics['num_examples']} images ({metrics['split']}): {_headline(metrics)}")
    if metrics["num_leaked"]:
        print(f"{metrics['num_leaked']} of them share an artist or a picture with the training or validation rows.")
    if metrics["clean"]:
        print(f"{metrics['clean']['num_examples']} clean images: {_headline(metrics['clean'])}")
    if (text := metrics["text"]) and text["num_with_both"]:
        alone = ", ".join(f"{name} alone {text['rules'][name]['accuracy']:.1%}" for name in ("image", "text"))
        print(f"{alone.capitalize()}. {text['contains_label']:.0%} of the texts contain their label.")
        print(f"With class names, painters' names and dates masked: accuracy {text['masked']['accuracy']:.1%}")
    for name, other in metrics["other_labels"].items():
        print(f"{printable(name)}: accuracy {other['accuracy']:.1%}, macro-F1 {other['macro_f1']:.1%}")
    print(f"Report: {output / 'report.html'}")
    raise typer.Exit(1 if metrics["num_skipped"] else 0)


def _headline(metrics: dict[str, Any]) -> str:
    bounds = metrics["intervals"]["accuracy"]
    interval = f" ({bounds[0]:.1%} to {bounds[1]:.1%})" if bounds else ""
    return (
        f"accuracy {metrics['accuracy']:.1%}{interval}, macro-F1 {metrics['macro_f1']:.1%}, "
        f"top-3 {metrics['top3_accuracy']:.1%}"
    )


def print_audit(findings: dict[str, Any]) -> None:
    splits = ", ".join(f"{count} {split}" for split, count in findings["splits"].items())
    print(printable(f"{findings['num_images']} images: {splits}. Split method: {findings['split_method']}."))
    print(printable(f"Label: {findings['label'] or 'not chosen'}. Artists: {findings['artist_column'] or 'unknown'}."))
    leaks = findings["leaks"]
    sections = {
        "Broken or missing files": [f"{item['file']}: {item['reason']}" for item in findings["broken"]],
        "Images that the table does not list": findings["unlisted"],
        "Images with no label": findings["unlabelled"],
        "Groups of duplicates": [", ".join(group["files"]) for group in findings["duplicates"]],
        "Duplicates with conflicting labels": [_paired(group, "labels") for group in findings["conflicting_labels"]],
        "Duplicates in several splits": [_paired(group, "splits") for group in leaks["duplicates"]],
        "Artists in several splits": [f"{item['artist']} ({', '.join(item['splits'])})" for item in leaks["artists"]],
    }
    print()
    for title, lines in sections.items():
        print(f"{title}: {len(lines)}")
        for line in lines[:_EXAMPLES]:
            print(f"  {printable(line)}")
        if len(lines) > _EXAMPLES:
            print(f"  and {len(lines) - _EXAMPLES} more; --format json lists them all")
    if balance := findings["class_balance"]:
        table = Table("class", box=box.SIMPLE_HEAD)
        for column in next(iter(balance.values())):
            table.add_column(printable(column), justify="right")
        for name, counts in balance.items():
            table.add_row(printable(name), *map(str, counts.values()))
        Console(markup=False, emoji=False, highlight=False).print(table)


def _paired(group: dict[str, list[str]], key: str) -> str:
    return ", ".join(f"{file} ({value})" for file, value in zip(group["files"], group[key], strict=True))
