"""The words that counted: how the text-image model's answer changes when each is left out."""

import html
import re
import unicodedata
from typing import NamedTuple

from ..errors import UserError
from ..inference.text_reader import TextReader
from ..models.text_limits import text_fault
from .question import Question

MAX_WORDS = 1000  # Each costs a pass over all the others.
_WORD = re.compile(r"\w+(?:['\u2019-]\w+)*")


class Word(NamedTuple):
    word: str
    log_odds: float  # What the target loses without it.


def check_text(text: str) -> None:
    if fault := text_fault(text):
        raise UserError(f"The text cannot be explained: {fault}.")
    if (count := len(_WORD.findall(text))) > MAX_WORDS:
        raise UserError(f"The text has {count:,} words, and at most {MAX_WORDS:,} can be explained.")


def weigh_words(question: Question, reader: TextReader, text: str) -> list[Word]:
    """Weightiest first. A word goes from everywhere at once, or its repeats would stand in for it."""
    text = unicodedata.normalize("NFC", html.unescape(text))
    words = {word.casefold(): word for word in reversed(_WORD.findall(text))}
    text_logits = reader.logits([text, *(_without(key, text) for key in words)])
    image_logits = question.trace.logits.detach().cpu().expand_as(text_logits)
    whole, *others = question.target.log_odds(reader.decide(image_logits, text_logits)["all_logits"]).tolist()
    weighed = (Word(word, whole - other) for word, other in zip(words.values(), others, strict=True))
    return sorted(weighed, key=lambda word: -abs(word.log_odds))


def _without(key: str, text: str) -> str:
    return _WORD.sub(lambda match: "" if match[0].casefold() == key else match[0], text)
