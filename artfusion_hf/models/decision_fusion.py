"""Joins the answers of the image branch and the text branch."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .heads import Head


class DecisionFusion(nn.Module):
    """`weights` holds, for each head, what the learned rule multiplies the image's and the text's evidence by."""

    def __init__(self, heads: list[Head], rule: str) -> None:
        super().__init__()
        self.heads, self.rule = heads, rule
        self.weights = nn.Parameter(torch.empty(len(heads), 2))
        self.bias = nn.Parameter(torch.empty(sum(len(head.classes) for head in heads)))

    def reset_parameters(self) -> None:
        nn.init.constant_(self.weights, 0.5)
        nn.init.zeros_(self.bias)

    def forward(self, branch_logits: Tensor, present: Tensor, rule: str | None = None) -> tuple[Tensor, Tensor]:
        """Takes logits (batch, 2, classes) and which branches had an input (batch, 2).

        Returns the logits of all heads, and each branch's share (batch, heads, 2). A branch alone keeps its answer.
        """
        rule = rule or self.rule
        weights = self.weights.clamp_min(1e-6) if rule == "learned" else torch.ones_like(self.weights)
        joined = [
            join(branch_logits[..., head.span].float(), pair, rule, head.is_multi_label)
            for head, pair in zip(self.heads, weights.float(), strict=True)
        ]
        together = torch.cat(joined, dim=1) + self.bias * (rule == "learned")
        alone = torch.where(present[:, :1], branch_logits[:, 0], branch_logits[:, 1])
        shares = functional.normalize(weights * present[:, None], p=1, dim=-1)
        return torch.where(present.all(dim=1, keepdim=True), together, alone), shares


def join(logits: Tensor, weights: Tensor, rule: str, is_multi_label: bool) -> Tensor:
    """From one head's (batch, 2, classes) to (batch, classes)."""
    if is_multi_label:  # Each class is a choice between yes and no.
        yes, no = join(torch.stack([logits, torch.zeros_like(logits)], dim=-1), weights, rule, False).unbind(dim=-1)
        return yes - no
    evidence = logits.log_softmax(dim=-1).movedim(1, -1)
    if rule == "mean":
        return evidence.logsumexp(dim=-1)
    return evidence.amax(dim=-1) if rule == "maximum" else (evidence * weights).sum(dim=-1)
