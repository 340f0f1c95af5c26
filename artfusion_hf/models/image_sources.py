"""Opens the bytes of an image, wherever they are."""

import base64
import io
import os
import time
from http.client import HTTPException
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote
from urllib.request import Request, urlopen

MAX_DOWNLOAD_BYTES = 500 * 10**6
MAX_DOWNLOAD_SECONDS = 120.0


class ImageReadError(ValueError):
    """An image cannot be read. The message says why."""


def is_url(source: object) -> bool:
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))


def open_source(source: str | os.PathLike[str] | bytes, timeout: float | None = None) -> BinaryIO:
    """Opens a path, an http(s) URL, a base64 `data:` URL, or the bytes themselves."""
    if isinstance(source, bytes):
        return io.BytesIO(source)
    if is_url(source):
        return _download(str(source), timeout or MAX_DOWNLOAD_SECONDS)
    if isinstance(source, str) and source.startswith("data:image/"):
        return io.BytesIO(base64.b64decode(source.partition(",")[2]))
    try:
        return Path(source).open("rb")
    except OSError as error:
        raise ImageReadError(str(error.strerror).lower()) from error


def _download(url: str, seconds: float) -> BinaryIO:
    too_large = f"it is larger than the limit of {MAX_DOWNLOAD_BYTES / 1e6:g} MB"
    deadline = time.monotonic() + seconds
    content = io.BytesIO()
    try:
        request = Request(quote(url, safe="%/:=&?~#+!$,;'@()*[]"), headers={"User-Agent": "artfusion-hf"})
        with urlopen(request, timeout=min(seconds, 30)) as response:
            if int(response.headers.get("Content-Length", 0)) > MAX_DOWNLOAD_BYTES:
                raise ValueError(too_large)
            while chunk := response.read1(1 << 20):
                content.write(chunk)
                if content.tell() > MAX_DOWNLOAD_BYTES:
                    raise ValueError(too_large)
                if time.monotonic() > deadline:
                    raise TimeoutError(f"it took longer than the limit of {seconds:g} seconds")
    except (OSError, HTTPException, ValueError) as error:
        raise ImageReadError(f"the download failed: {error}") from error
    content.seek(0)
    return content
