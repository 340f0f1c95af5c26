"""Lets the ordinary trainer use any image classifier of transformers as a backbone."""

import torch
from torch import Tensor, nn
from transformers import AutoModelForImageClassification, ImageProcessingMixin

from ..models.pretrained_backbones import fetching


class HeadlessClassifier(nn.Module):
    """Returns what the checkpoint's own last layer reads, and otherwise looks like a timm model."""

    def __init__(self, name: str, image_size: int) -> None:
        super().__init__()
        with fetching(name):
            options = {"dtype": torch.float32, "use_safetensors": True, "trust_remote_code": False}
            self.network = AutoModelForImageClassification.from_pretrained(name, **options)
            processor, _ = ImageProcessingMixin.get_image_processor_dict(name)
            self.pretrained_cfg = {"mean": processor["image_mean"], "std": processor["image_std"]}
            body = set(self.network.base_model.modules())
            for path, module in list(self.network.named_modules()):
                is_last = isinstance(module, nn.Linear) and module.out_features == self.network.config.num_labels
                if is_last and (module not in body or "classifier" in path):
                    self.network.set_submodule(path, nn.Identity())
            with torch.no_grad():
                self.head_hidden_size = self.eval()(torch.zeros(1, 3, image_size, image_size)).shape[1]

    def forward(self, pixels: Tensor) -> Tensor:
        return self.network(pixel_values=pixels).logits.flatten(1)
