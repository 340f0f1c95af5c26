"""Random variations of a training picture. Validation and test pictures never pass through here."""

from collections.abc import Callable, Sequence

import torch
from PIL import Image
from torch import Tensor
from torchvision.transforms import InterpolationMode, v2

Transform = Callable[[Image.Image], Image.Image]

_SMOOTH = InterpolationMode.BILINEAR
_GREY = 128


class Scanner:
    """Imitates another scanner or camera: its light, white balance, tone curve, lens and sensor. Nothing moves."""

    def __init__(self) -> None:
        self.lens = v2.RandomChoice([v2.GaussianBlur(5, (0.1, 1.2)), v2.RandomAdjustSharpness(2), v2.Identity()])
        self.saturate = v2.ColorJitter(saturation=0.25)
        self.compress = v2.RandomApply([v2.JPEG((35, 95))])

    def __call__(self, picture: Image.Image) -> Image.Image:
        pixels = self.lens(self.saturate(v2.functional.to_image(picture).float() / 255))
        rows, columns = torch.meshgrid(*(torch.linspace(-1, 1, side) for side in pixels.shape[1:]), indexing="ij")
        light = 1 + _around(0.12) * rows + _around(0.12) * columns - 0.12 * torch.rand(()) * (rows**2 + columns**2)
        pixels = (pixels * light * (1 + _around(0.1, 3, 1, 1))).clamp(0, 1) ** _around(0.25).exp()
        pixels = pixels + 0.02 * torch.rand(()) * torch.randn_like(pixels)
        return v2.functional.to_pil_image(self.compress((pixels.clamp(0, 1) * 255).round().byte()))


def _around(reach: float, *shape: int) -> Tensor:
    return reach * (2 * torch.rand(shape) - 1)


def _crop(picture: Image.Image) -> Image.Image:
    """Keeps 60% of the area or more, whatever the canvas's proportions."""
    width, height = (max(1, round(side * (0.78 + 0.22 * torch.rand(()).item()))) for side in picture.size)
    return v2.RandomCrop((height, width))(picture)


def _flip_or_turn(picture: Image.Image) -> Image.Image:
    """One of two flips and three quarter turns, or none."""
    choice = int(torch.randint(6, ()))
    return picture.transpose(Image.Transpose(choice)) if choice < 5 else picture


def build_augmentation(names: Sequence[str]) -> Transform:
    steps = {
        "paper": [
            v2.RandomRotation(30, _SMOOTH, fill=_GREY),
            v2.RandomHorizontalFlip(),
            v2.RandomVerticalFlip(),
            v2.ColorJitter(contrast=0.3),
            _crop,
        ],
        "mild": [
            v2.RandomHorizontalFlip(),
            v2.RandomAffine(15, translate=(0.1, 0.1), interpolation=_SMOOTH, fill=_GREY),
            v2.ColorJitter(0.2, 0.2, 0.2, 0.03),
        ],
        "dihedral": [_flip_or_turn],
        "randaugment": [v2.RandAugment(interpolation=_SMOOTH, fill=_GREY)],
        "scanners": [Scanner()],
    }
    return v2.Compose([v2.Identity(), *(step for name in names for step in steps[name])])
