import io
import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import ThreadingHTTPServer

import numpy as np
from PIL import Image

MARKUP = "<img src=x onerror=window.ran=1>"
COLOURS = {"Baroque": (170, 60, 40), "Cubism": (50, 160, 70), "Pop_Art": (50, 70, 180)}
TINY_SIZES = {"image_size": 64, "hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
TINY_ENCODER = {
    "model_type": "siglip_vision_model",
    "image_size": 64,
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
}
TINY = {
    "base": {**TINY_SIZES, "cnn_name": "test_convnext", "encoder_name": None, "encoder_config": TINY_ENCODER},
    "paper": {**TINY_SIZES, "cnn_name": "test_resnet", "num_hidden_layers": 2},
    "fast": {**TINY_SIZES, "cnn_name": "test_efficientnet"},
}
TINY_RECIPE = {"model": TINY["base"], "pretrained": False, "epochs": 8, "learning_rate": 0.01, "few_shot": False}


def picture(seed, colour=(128, 128, 128), size=(96, 72)):
    blotches = np.random.default_rng(seed).normal(0, 30, (7, 7, 1)) + colour
    return Image.fromarray(blotches.clip(0, 255).astype(np.uint8)).resize(size, Image.Resampling.BICUBIC)


def encoded(image, format="JPEG", **settings):
    content = io.BytesIO()
    image.save(content, format, **settings)
    return content.getvalue()


def write_pictures(root, names, first_seed=0):
    for seed, name in enumerate(names, first_seed):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(encoded(picture(seed)))
    return root


def make_class_folders(root, per_class=20, first_seed=0):
    for number, (label, colour) in enumerate(COLOURS.items()):
        (root / label).mkdir(parents=True)
        for index in range(per_class):
            image = picture(first_seed + number * per_class + index, colour)
            image.save(root / label / f"painter-{number}x{index // 2}_work-{index}.jpg")
    return root


def tiny_model(preset="base", **overrides):
    """No weight is left at zero, where it could hide a fault."""
    import torch

    from artfusion_hf import ArtFusionNetConfig, ArtFusionNetForImageClassification

    torch.manual_seed(0)
    config = ArtFusionNetConfig.from_preset(preset, **TINY[preset] | {"num_labels": 3} | overrides)
    model = ArtFusionNetForImageClassification(config)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.05 * torch.randn_like(parameter)
        model(pixels(8))  # Moves the running statistics too.
    return model.eval()


def pixels(count=2, side=64):
    import torch

    return torch.rand(count, 3, side, side, generator=torch.Generator().manual_seed(1)) * 2 - 1


def catalogue(datasets, *columns):
    """Each file's values in `columns`, with classes by name."""

    def named(part, column):
        names = getattr(part.features[column], "names", None)
        return [names[value] if names and value is not None else value for value in part[column]]

    rows = {}
    for part in datasets.values():
        values = zip(*(named(part, column) for column in columns), strict=True)
        rows |= dict(zip(part["file"], (row if len(row) > 1 else row[0] for row in values), strict=True))
    return rows


def record(folder, name="run.json"):
    return json.loads((folder / name).read_text())


def weights(folder):
    from safetensors.torch import load_file

    return load_file(folder / "model.safetensors")


def run_python(*arguments, cwd=None, check=True, **environment):
    command = [sys.executable, *map(str, arguments)]
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    result = subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=environment, stdin=subprocess.DEVNULL)
    assert not check or result.returncode == 0, result.stderr[-3000:]
    return result


@contextmanager
def serving(handler):
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


WORDS = {"Baroque": "candle shadow martyr", "Cubism": "guitar facet collage", "Pop_Art": "soup comic advert"}


def make_text_encoder(folder):
    """A tiny BERT that knows `WORDS`, the names of their classes, and single letters."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    letters = list("abcdefghijklmnopqrstuvwxyz0123456789")
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *" ".join(WORDS.values()).split(), "baroque", "cubism"]
    tokens += ["pop", "art", *letters, *(f"##{letter}" for letter in letters)]
    BertTokenizer({token: index for index, token in enumerate(tokens)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(tokens), max_position_embeddings=34, **sizes)).save_pretrained(folder)
    return folder


def make_catalogue(root, per_class=20):
    """Pictures cannot tell Cubism from Pop Art, nor notes Baroque from Cubism. Some rows lack one or the other."""
    root.mkdir()
    lines = ["file,style,artist,Title,Notes,split"]
    for number, label in enumerate(COLOURS):
        for index in range(per_class):
            file = f"{number}-{index}.jpg"
            picture(number * per_class + index, COLOURS["Baroque" if number == 0 else "Cubism"]).save(root / file)
            text = f"no {index},{WORDS['Pop_Art' if number == 2 else 'Cubism']}"
            cells = {0: ("", text), 1: (file, ",N/A")}.get(index % 10, (file, text))
            split = ("train", "train", "validation", "test")[index * 4 // per_class]
            lines.append(f"{cells[0]},{label},Painter {number}x{index},{cells[1]},{split}")
            if not cells[0]:
                (root / file).unlink()
    (root / "metadata.csv").write_text("\n".join(lines))
    return root
