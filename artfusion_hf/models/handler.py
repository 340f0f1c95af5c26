"""The entry point of an Inference Endpoint, which imports this file on its own."""

import base64
import binascii
from typing import Any

import transformers


class EndpointHandler:
    """Takes `{"inputs": image, "parameters": {"top_k": 5}}`. With text, `inputs` is `{"image": ..., "text": ...}`."""

    def __init__(self, path: str = ".") -> None:
        self.classify = transformers.pipeline("image-classification", model=path or ".", trust_remote_code=True)

    def __call__(self, data: dict[str, Any]) -> list[Any]:
        parameters = data.get("parameters") or {}
        if "inputs" not in data or set(parameters) - {"top_k", "label", "text", "details"}:
            raise ValueError("Send `inputs`, and any of the `parameters` top_k, label, text and details.")
        return self.classify(_decoded(data["inputs"]), **parameters)


def _decoded(inputs: Any) -> Any:
    """A string is base64. As a path or a URL, it would let a caller reach the server's files and network."""
    if isinstance(inputs, list):
        return list(map(_decoded, inputs))
    if isinstance(inputs, dict):
        row = {name.casefold(): value for name, value in inputs.items() if name not in ("bytes", "path")}
        return row | {"image": _decoded(row.get("image"))}
    if not isinstance(inputs, str):
        return inputs
    try:
        return base64.b64decode("".join(inputs.rpartition(";base64,")[2].split()), validate=True)
    except binascii.Error as error:
        raise ValueError("An image must be sent as bytes or as base64.") from error
