"""Fixed variations of a picture, for test-time augmentation and for caching more than one view."""

from torch import Tensor
from torch.nn import functional

NUM_VIEWS = 4


def view(pixel_values: Tensor, number: int) -> Tensor:
    """0 is the picture itself, 1 its mirror image, 2 its middle enlarged, and 3 the mirror image of that."""
    if number >= 2:
        side = pixel_values.shape[-1]
        margin = max(1, side // 10)
        pixel_values = functional.interpolate(pixel_values[..., margin:-margin, margin:-margin], side, mode="bilinear")
    return pixel_values.flip(-1) if number % 2 else pixel_values
