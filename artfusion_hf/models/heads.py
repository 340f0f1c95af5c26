"""The things that one model can say about a painting, such as its style and its genre."""

from typing import NamedTuple

from torch import Tensor

from .configuration_artfusionnet import ArtFusionNetConfig

MULTI_LABEL = "multi_label_classification"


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


def ranked(head: Head, scores: Tensor, top_k: int | None) -> list[dict[str, str | float]]:
    values, order = scores.sort(descending=True, stable=True)
    pairs = zip(order[:top_k].tolist(), values[:top_k].tolist(), strict=True)
    return [{"label": head.classes[index], "score": score} for index, score in pairs]
