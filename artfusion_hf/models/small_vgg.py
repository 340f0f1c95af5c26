"""A four-layer VGG-style CNN, the classic baseline for naming artists. timm has nothing this shallow."""

from itertools import pairwise

from torch import nn


class SmallVgg(nn.Sequential):
    """With the classifier, it has three fully connected layers."""

    name = "small_vgg"
    head_hidden_size = 256

    def __init__(self, image_size: int) -> None:
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise((3, 64, 128, 256, 512)):
            layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)]
        layers += [nn.Flatten(), nn.Linear(512 * (image_size // 16) ** 2, 512), nn.ReLU()]
        super().__init__(*layers, nn.Linear(512, self.head_hidden_size), nn.ReLU())
        self.pretrained_cfg = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
