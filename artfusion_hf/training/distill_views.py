"""Varies a whole batch on the device that trains, so that a GPU never waits. Pixels are in [-1, 1] throughout."""

import io
from functools import cache

import torch
from PIL import Image
from scipy.fft import dct
from torch import Tensor
from torch.nn import functional

from .batches import mix
from .distill_recipe import DistillRecipe

_UNCROPPED = 0.2
_TO_YCBCR = ((0.299, 0.587, 0.114), (-0.168736, -0.331264, 0.5), (0.5, -0.418688, -0.081312))


def vary(pixels: Tensor, recipe: DistillRecipe, jpeg_quality: int | None) -> Tensor:
    """A teacher that is asked only once has seen none of these, so they then stay close to the picture."""
    assert recipe.smallest_crop is not None
    pixels = crop(pixels, recipe.smallest_crop)
    if recipe.online and (half := len(pixels) // 2):  # The other half stays as real paintings look.
        changed = recolour(pixels[:half])
        if recipe.mixup or recipe.cutmix:
            changed = mix({"pixel_values": changed}, half, recipe)[0]["pixel_values"]
        pixels = torch.cat([changed, pixels[half:]])
    return pixels if jpeg_quality is None else compress(pixels, jpeg_quality)


def crop(pixels: Tensor, smallest: float) -> Tensor:
    """Enlarges a window whose sides are at least `smallest` of the picture's, and mirrors half of them."""
    zoom, stretch, place, flip, whole = torch.rand(5, len(pixels), 2, device=pixels.device)
    sides = smallest + (1 - smallest) * torch.lerp(zoom[:, :1], stretch, 0.3)
    sides = torch.where(whole[:, :1] < _UNCROPPED, 1, sides)
    centres = (1 - sides) * (2 * place - 1)
    sides[:, 0] *= torch.where(flip[:, 0] < 0.5, -1, 1)
    steps = (2 * torch.arange(pixels.shape[-1], device=pixels.device) + 1) / pixels.shape[-1] - 1
    across, down = (centres[..., None] + sides[..., None] * steps).unbind(1)
    grid = torch.stack(torch.broadcast_tensors(across[:, None], down[:, :, None]), dim=-1)
    return functional.grid_sample(pixels, grid, "bicubic", "border", align_corners=False).clamp(-1, 1)


def recolour(pixels: Tensor) -> Tensor:
    """Another saturation, contrast, brightness and white balance."""
    saturation, contrast, brightness, balance = 2 * torch.rand(4, len(pixels), 3, 1, 1, device=pixels.device) - 1
    pixels = torch.lerp(pixels.mean(dim=1, keepdim=True), pixels, 1 + 0.4 * saturation[:, :1])
    pixels = torch.lerp(pixels.mean(dim=(1, 2, 3), keepdim=True), pixels, 1 + 0.3 * contrast[:, :1])
    return ((pixels + 1) * (1 + 0.2 * brightness[:, :1] + 0.08 * balance) - 1).clamp(-1, 1)


def compress(pixels: Tensor, quality: int) -> Tensor:
    """The lossy steps of JPEG, which give a crop the marks that the image processor gives every picture."""
    to_ycbcr, to_rgb, cosines, luma_steps, chroma_steps = _jpeg_constants(quality, pixels.device)

    def quantised(planes: Tensor, steps: Tensor) -> Tensor:
        blocks = functional.pixel_unshuffle(planes[:, :, None], 8).movedim(2, -1)  # (batch, plane, down, across, 64)
        rounded = ((blocks @ cosines.T / steps).round() * steps) @ cosines
        return functional.pixel_shuffle(rounded.movedim(-1, 2), 8)[:, :, 0]

    side = pixels.shape[-1]
    padded = functional.pad(127.5 * pixels - 0.5, (0, -side % 16, 0, -side % 16), "replicate")
    luma, chroma = torch.einsum("pc,bchw->bphw", to_ycbcr, padded).split([1, 2], dim=1)
    chroma = quantised(functional.avg_pool2d(chroma, 2), chroma_steps)
    planes = [quantised(luma, luma_steps), functional.interpolate(chroma, scale_factor=2, mode="bilinear")]
    decoded = torch.einsum("cp,bphw->bchw", to_rgb, torch.cat(planes, dim=1))[..., :side, :side]
    return ((decoded + 0.5) / 127.5).clamp(-1, 1).contiguous()


@cache
def _jpeg_constants(quality: int, device: torch.device) -> list[Tensor]:
    sample = io.BytesIO()
    Image.new("RGB", (8, 8)).save(sample, "JPEG", quality=quality)
    steps = map(torch.tensor, vars(Image.open(sample))["quantization"].values())
    to_ycbcr, cosines = torch.tensor(_TO_YCBCR), torch.tensor(dct(torch.eye(8).numpy(), axis=0, norm="ortho"))
    constants = to_ycbcr, to_ycbcr.inverse(), torch.kron(cosines.contiguous(), cosines.contiguous()), *steps
    return [values.to(device, torch.float32) for values in constants]
