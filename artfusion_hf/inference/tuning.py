"""Derives fast backbones from the PyTorch ones. The model's own code still runs; only its layers' kernels change."""

import copy
from importlib.metadata import version

import torch
import xxhash
from torch import nn
from transformers import AttentionInterface

from ..models.backbones import ArtFusionNetBackbones
from .cores import on_cores
from .int8 import largest_weight
from .kernels import KERNELS, short_attention
from .plan_cache import cached_plan
from .planning import make_plan

# Raise this whenever planning or a kernel changes.
_VERSION = 2
_MIN_PARAMETERS = 10**6
_SETTINGS = (
    *("image_size", "cnn_name", "plain_cnn", "num_scales", "grid_size", "patch_size"),
    *("encoder_depths", "encoder_mean", "encoder_std", "overlap_patches"),
)

AttentionInterface.register("artfusion", short_attention)


def can_tune(backbones: ArtFusionNetBackbones) -> bool:
    """Tuning is for x86 processors, and for models large enough to gain."""
    weights = list(backbones.parameters())
    is_x86 = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    # Some timm models collect their stages in hooks, which two threads would mix up.
    has_hooks = any(getattr(backbones.cnn, name, None) for name in ("hooks", "feature_hooks"))
    return sum(map(torch.numel, weights)) >= _MIN_PARAMETERS and weights[0].is_cpu and is_x86 and not has_hooks


def fingerprint(backbones: ArtFusionNetBackbones, *more: object) -> str:
    """Changes with anything in the backbones that could change their output."""
    config = backbones.config
    settings = [getattr(config, name, None) for name in _SETTINGS]
    digest = xxhash.xxh3_128(
        repr([settings, config.has_encoder and config.encoder_config.to_json_string(), more]).encode()
    )
    for name, tensor in sorted(backbones.state_dict().items()):
        digest.update(name.encode())
        digest.update(tensor.cpu().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()[:20]


def tuned_key(backbones: ArtFusionNetBackbones, dtype: torch.dtype, int8: bool) -> str:
    libraries = [version(name) for name in ("torch", "timm", "transformers")]
    return fingerprint(backbones, _VERSION, libraries, dtype, int8 and largest_weight())


def cast_copy(
    backbones: ArtFusionNetBackbones, dtype: torch.dtype, without: tuple[str, ...] = ()
) -> ArtFusionNetBackbones:
    """The modules named in `without` keep their settings, for code that reads them, but get no weights."""
    dropped = {id(weight) for name in without for weight in backbones.get_submodule(name).parameters(recurse=False)}
    # Even under `no_grad`, weights marked as frozen send attention pooling down a path that copies them per token.
    cast = {
        id(weight): nn.Parameter((weight.new_empty(0) if id(weight) in dropped else weight.detach()).to(dtype))
        for weight in backbones.parameters()
    }
    return copy.deepcopy(backbones, cast).to(dtype).eval()


def tune(backbones: ArtFusionNetBackbones, dtype: torch.dtype, int8: bool, key: str) -> ArtFusionNetBackbones:
    """Returns a copy that can only predict."""
    side, largest = backbones.config.image_size, largest_weight() if int8 else None
    plan = cached_plan(key, lambda: make_plan(cast_copy(backbones, torch.float32), side, dtype, largest))
    tuned = cast_copy(backbones, dtype, without=tuple(plan))
    kernels = on_cores(lambda layer: KERNELS[layer.pop("kind")](**layer), plan.values())
    for name, kernel in zip(plan, kernels, strict=True):
        vars(tuned.get_submodule(name))["forward"] = kernel
    if tuned.encoder is not None and dtype == torch.bfloat16:
        tuned.encoder.set_attn_implementation("artfusion")
    return tuned
