"""A student has its teacher's outputs. The corpus's labels only judge it, so they are matched to those."""

from typing import Any

import pandas as pd

from ..auto import ArtFusionNetConfig
from ..data.corpus import Corpus
from ..data.labels import truth_table
from ..errors import Skipped, UserError
from ..models.heads import Head

_LABEL_FIELDS = ("label_name", "id2label", "label2id", "problem_type", "extra_labels", "multi_label", "roll_ups")


def taught_labels(teacher: ArtFusionNetConfig) -> dict[str, Any]:
    return {name: getattr(teacher, name) for name in _LABEL_FIELDS}


def adopt_heads(corpus: Corpus, heads: list[Head], role: str = "teacher") -> None:
    """Gives the corpus a column for each head, under the head's name, that holds only classes which the head has."""
    if corpus.label is None:
        raise UserError(
            f"DATA needs some images with a {heads[0].name}, to judge by. Name its column with --label."
            + " Images with no labels go after --unlabelled." * (role == "teacher")
        )

    def known(column: str, head: Head) -> pd.Series:
        return pd.Series(truth_table(rows[column], head.classes).any(axis=1), rows.index)

    rows, labels = corpus.rows.copy(), []
    unused = list(dict.fromkeys([*corpus.labels, *corpus.classes]))
    for head in heads:
        columns = unused[:1] if head is heads[0] else unused
        column = max(columns, key=lambda column: known(column, head).sum(), default=None)
        if column is None or not (is_known := known(column, head)).any():
            corpus.rows[head.name] = None
            continue
        for file, value in rows[["file", column]][~is_known & (rows["split"] != "train")].dropna().to_numpy():
            name = value if isinstance(value, str) else " or ".join(value)
            corpus.skipped.append(Skipped(file, f"the {role} has no class {name}"))
        corpus.rows[head.name], corpus.classes[head.name] = rows[column].where(is_known), corpus.classes[column]
        labels.append(head.name)
        unused.remove(column)
    wanted = [corpus.label] if heads[0].name not in labels else [name for name in corpus.labels if name in unused]
    if wanted:
        raise UserError(
            f"The {role} knows none of the classes in {wanted[0]}: its {heads[0].name} is one of "
            f"{', '.join(heads[0].classes[:3])} and so on. Choose another --label or --{role}."
        )
    corpus.labels = labels
