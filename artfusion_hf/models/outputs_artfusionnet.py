"""What the models return."""

from dataclasses import dataclass

from torch import Tensor
from transformers.utils import ModelOutput


@dataclass
class ArtFusionNetModelOutput(ModelOutput):
    """
    Args:
        last_hidden_state: (batch, tokens, hidden_size): a token for each scale, then those of the global branch.
        pooler_output: (batch, hidden_size): the fused embedding.
        fusion_weights: (batch, scales or 1, 2): the shares of the local and the global branch, adding up to one
            an image. `None` where the fusion has no weights.
        attentions: (batch, heads, tokens, tokens) for each Transformer layer, on request.
    """

    last_hidden_state: Tensor | None = None
    pooler_output: Tensor | None = None
    fusion_weights: Tensor | None = None
    attentions: tuple[Tensor, ...] | None = None


@dataclass
class ArtFusionNetClassifierOutput(ModelOutput):
    """`logits` and `loss` are those of the first label. `all_logits` continues with the config's `extra_labels`.

    `artwork_margin` is negative for a picture that does not look like an artwork.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    embedding: Tensor | None = None
    fusion_weights: Tensor | None = None
    all_logits: Tensor | None = None
    attentions: tuple[Tensor, ...] | None = None
    artwork_margin: Tensor | None = None


@dataclass
class ArtFusionNetMultimodalOutput(ModelOutput):
    """
    Args:
        logits, all_logits: The fused answer, for the first label and for all of them.
        branch_logits: (batch, 2, classes): `all_logits` of the image branch and of the text branch.
        branch_weights: (batch, labels, 2): their shares of the decision. A branch that had no input has none.
        artwork_margin: The image branch's, or NaN.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    all_logits: Tensor | None = None
    branch_logits: Tensor | None = None
    branch_weights: Tensor | None = None
    artwork_margin: Tensor | None = None
