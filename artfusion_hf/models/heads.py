"""The things that one model can say about a painting, such as its style and its genre."""

from typing import Any, NamedTuple

from torch import Tensor
from torch.nn import functional

from .configuration_artfusionnet import ArtFusionNetConfig

MULTI_LABEL = "multi_label_classification"
BRANCHES = ("image", "text")


class Head(NamedTuple):
    """`span` is its part of `all_logits`. A roll-up has none: it adds up the first head's scores."""

    name: str
    classes: list[str]
    is_multi_label: bool
    span: slice | None = None


def trained_heads(config: ArtFusionNetConfig) -> list[Head]:
    first = (config.label_name, [config.id2label[index] for index in range(config.num_labels)])
    heads: list[Head] = []
    start = 0
    for name, classes in (first, *config.extra_labels):
        is_multi_label = name in config.multi_label or (not heads and config.problem_type == MULTI_LABEL)
        heads.append(Head(name, classes, is_multi_label, slice(start, start + len(classes))))
        start += len(classes)
    return heads


def all_heads(config: ArtFusionNetConfig) -> list[Head]:
    return trained_heads(config) + [
        Head(name, sorted(set().union(*groups.values())), any(len(names) != 1 for names in groups.values()))
        for name, groups in config.roll_ups.items()
    ]


def find_head(config: ArtFusionNetConfig, name: str) -> Head:
    heads = {head.name.casefold(): head for head in all_heads(config)}
    if name.casefold() not in heads:
        raise ValueError(f"This model has no output {name!r}. Choose from: {', '.join(heads)}.")
    return heads[name.casefold()]


def head_scores(config: ArtFusionNetConfig, all_logits: Tensor) -> dict[str, Tensor]:
    """Each head's probabilities, as (batch, classes)."""
    heads, scores = all_heads(config), {}
    for head in heads:
        if head.span is not None:
            logits = all_logits[:, head.span].float()
            scores[head.name] = logits.sigmoid() if head.is_multi_label else logits.softmax(dim=1)
        else:
            groups = config.roll_ups[head.name]
            members = [[group in groups.get(name, ()) for group in head.classes] for name in heads[0].classes]
            scores[head.name] = (scores[heads[0].name] @ scores[heads[0].name].new_tensor(members)).clamp_max(1)
    return scores


def first_label_loss(config: ArtFusionNetConfig, logits: Tensor, labels: Tensor) -> Tensor:
    if config.problem_type == MULTI_LABEL:
        return functional.binary_cross_entropy_with_logits(logits, labels.to(logits.dtype))
    return functional.cross_entropy(logits, labels)


def ranked(head: Head, scores: Tensor, top_k: int | None) -> list[dict[str, Any]]:
    values, order = scores.sort(descending=True, stable=True)
    pairs = zip(order[:top_k].tolist(), values[:top_k].tolist(), strict=True)
    return [{"label": head.classes[index], "score": score} for index, score in pairs]


def ranked_with_branches(
    config: ArtFusionNetConfig,
    head: Head,
    all_logits: Tensor,
    branch_logits: Tensor,
    branch_weights: Tensor,
    top_k: int | None,
) -> list[dict[str, Any]]:
    """Ranks a text-image model's output for one row. A branch that had no input has no score."""
    results = ranked(head, head_scores(config, all_logits)[head.name][0], top_k)
    weights = branch_weights[0, trained_heads(config).index(head) if head.span else 0].tolist()
    for branch, scores, weight in zip(BRANCHES, head_scores(config, branch_logits[0])[head.name], weights, strict=True):
        for result in results:
            result[f"{branch}_score"] = scores[head.classes.index(result["label"])].item() if weight else None
            result[f"{branch}_weight"] = weight
    return results
