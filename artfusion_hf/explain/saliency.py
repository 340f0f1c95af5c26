"""Spectral-residual saliency (Hou and Zhang, 2007): what stands out in a picture. No model takes part."""

import numpy as np
import torch
from scipy.ndimage import gaussian_filter, uniform_filter
from torch import Tensor
from torch.nn import functional

from .question import spread

_SIDE, _MARGIN = 64, 16


def spectral_residual(pixel_values: Tensor) -> Tensor:
    grey = functional.interpolate(pixel_values, _SIDE, mode="bilinear", antialias=True)[0].mean(dim=0).numpy()
    grey = np.pad(grey, _MARGIN, mode="reflect")  # Or the seam between opposite edges would stand out.
    spectrum = np.fft.fft2(grey - grey.mean())
    log_amplitude = np.log(np.abs(spectrum) + 1)  # The floor keeps empty frequencies from counting as surprises.
    residual = spectrum * np.exp(-uniform_filter(log_amplitude, 3, mode="wrap"))
    energy = gaussian_filter(np.abs(np.fft.ifft2(residual)) ** 2, 2.5)[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    return spread(torch.from_numpy(energy / max(energy.max(), 1e-9)).float(), pixel_values.shape[-1])
