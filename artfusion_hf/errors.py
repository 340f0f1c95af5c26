"""The two ways in which input can be wrong: fatally, or one file at a time."""

import logging
import re
from dataclasses import dataclass
from importlib.util import find_spec

logger = logging.getLogger("artfusion_hf")


class UserError(ValueError):
    """A mistake that the user can put right. The command prints its message with no traceback."""


@dataclass(frozen=True)
class Skipped:
    """An input that was left out while the rest of the job went on."""

    file: str
    reason: str


def require_extra(purpose: str, *packages: str) -> None:
    """Names what to install, before any work is done."""
    for package in packages:
        if find_spec(package) is None:
            raise UserError(f"{purpose} needs {package}. From a clone of the project, run: pip install '.[all]'")


def announce(skipped: list[Skipped]) -> None:
    for item in skipped:
        logger.warning("Skipped %s: %s", printable(item.file), printable(item.reason))


def printable(text: str) -> str:
    """Spells out control characters, with which a file name or a label could command the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], text)
