"""What is to be explained: one label, or one label against another."""

from dataclasses import dataclass
from difflib import get_close_matches

from torch import Tensor

from ..auto import ArtFusionNetConfig
from ..data.labels import label_key
from ..errors import UserError, printable
from ..models.heads import Head, all_heads, head_scores


@dataclass(frozen=True)
class Target:
    config: ArtFusionNetConfig
    head: Head
    name: str
    against: str | None = None

    def probability(self, logits: Tensor) -> Tensor:
        return head_scores(self.config, logits)[self.head.name][:, self.head.classes.index(self.name)]

    def log_odds(self, logits: Tensor) -> Tensor:
        """A bare logit can rise with all the others and a probability saturates, so the methods explain this."""
        own = self._columns(self.name)
        source = self.head if self.head.span else all_heads(self.config)[0]
        if self.against is not None:
            rivals = self._columns(self.against)
        elif source.is_multi_label:
            rivals = []
        else:
            rivals = [column for column in _columns_of(source) if column not in own]
        return logits[:, own].logsumexp(dim=1) - (logits[:, rivals].logsumexp(dim=1) if rivals else 0)

    def _columns(self, name: str) -> list[int]:
        if self.head.span:
            return [_columns_of(self.head)[self.head.classes.index(name)]]
        groups = self.config.roll_ups[self.head.name]
        return [column for column, member in self.config.id2label.items() if name in groups.get(member, ())]


def choose_target(
    config: ArtFusionNetConfig, logits: Tensor, name: str | None, against: str | None, label: str | None
) -> Target:
    """With no `name`, the likeliest class other than `against`. `label` names a head, where the classes do not."""
    heads = all_heads(config)
    if label is not None:
        chosen = _spelling(label, [head.name for head in heads], "label")
        heads = [head for head in heads if head.name == chosen]
    classes = [name for head in heads for name in head.classes]
    named = [_spelling(text, classes, "class") for text in (name, against) if text is not None]
    keys = set(map(label_key, named))
    if len(keys) < len(named):
        raise UserError("A class cannot be explained against itself.")
    head = next((head for head in heads if keys <= set(map(label_key, head.classes))), None)
    if head is None:
        raise UserError(printable(f"{name} and {against} are classes of different labels, so they are not rivals."))

    rival = None if against is None else _spelling(against, head.classes, "class")
    if name is None:
        ranking = head_scores(config, logits)[head.name][0].argsort(descending=True, stable=True).tolist()
        name = next((head.classes[index] for index in ranking if head.classes[index] != rival), head.classes[0])
    return Target(config, head, _spelling(name, head.classes, "class"), rival)


def _columns_of(head: Head) -> range:
    assert head.span is not None
    return range(head.span.start, head.span.stop)


def _spelling(text: str, names: list[str], kind: str) -> str:
    """The model's own spelling of what the user typed."""
    known = {label_key(name): name for name in names}
    if text in names or label_key(text) in known:
        return text if text in names else known[label_key(text)]
    close = [known[key] for key in get_close_matches(label_key(text), known)]
    listed = ", ".join(close or names[:40]) + " and so on" * (not close and len(names) > 40)
    raise UserError(printable(f"The model has no {kind} {text!r}. {'The closest' if close else 'It has'}: {listed}."))
