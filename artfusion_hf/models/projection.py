"""Linear maps that learn well from few paintings."""

import torch
from torch import Tensor, nn


class Standardize(nn.Module):
    """Gives each channel zero mean and unit variance, by statistics that it gathers while training.

    Unlike batch normalisation it never uses a batch's own statistics, so it works at any batch size.
    """

    window = 8192
    mean: Tensor
    variance: Tensor
    count: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("variance", torch.ones(channels))
        self.register_buffer("count", torch.zeros((), dtype=torch.long))

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.mean)
        nn.init.ones_(self.variance)
        nn.init.zeros_(self.count)

    def forward(self, features: Tensor) -> Tensor:
        if self.training:
            self._observe(features)
        return (features - self.mean).mul_(self.scale())  # (batch, ..., channels)

    def scale(self) -> Tensor:
        # The floor keeps a channel that was silent in training from exploding on a new image.
        return (self.variance + 1e-2 * self.variance.median() + 1e-6).rsqrt()

    @torch.no_grad()
    def _observe(self, features: Tensor) -> None:
        self.count += len(features)
        share = (len(features) / self.count.clamp_max(self.window)).clamp_max(1)
        centred = features.flatten(0, -2) - self.mean
        shift = share * centred.mean(dim=0)
        self.variance.copy_((self.variance * (1 - share) + share * centred.square_().mean(dim=0) - shift**2).relu())
        self.mean += shift


class FeatureProjection(nn.Module):
    """Standardises features, drops whole channels, and maps the rest to `width`. `gain` sets how much they count."""

    def __init__(self, channels: int, width: int, dropout: float, gain: float = 1.0) -> None:
        super().__init__()
        self.standardize = Standardize(channels)
        self.dropout = nn.Dropout(dropout)
        self.linear = nn.Linear(channels, width)
        self.gain = gain

    def forward(self, features: Tensor) -> Tensor:
        features = self.standardize(features).to(self.linear.weight.dtype)
        if self.training:
            mask_shape = len(features), *[1] * (features.ndim - 2), features.shape[-1]
            features = features * self.dropout(features.new_ones(mask_shape))
        return self.linear(features) * self.gain


class FaintLinear(nn.Linear):
    """Starts near zero, so that a short training run has no random output to unlearn."""

    def reset_parameters(self) -> None:
        nn.init.normal_(self.weight, std=1e-3)
        nn.init.zeros_(self.bias)
