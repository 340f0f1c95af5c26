"""Finds and removes the words with which a text can give its label away: a class's name, the painter's, a date."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from ..data.labels import letters

_WORD = re.compile(r"[^\W\d_]+|\d+")
_SUFFIX = re.compile(r"(?<=\w{3})(istic|ists?|ism|s)$")
_DATE = re.compile(
    r"(?<!\d)(?:1\d|20)\d\d(?!\d)(?:s|[-/\u2013]\d{1,2}(?!\d))?"
    r"|\b(?:\d+(?:st|nd|rd|th)|\w+teenth|tenth|eleventh|twelfth|twentieth)[- ]centur(?:y|ies)|\b\w+cento\b",
    re.IGNORECASE,
)
_YEARS = re.compile(r"(\d{3,4})\D{1,4}(\d{3,4})")
# These occur in names, but do not name anyone.
_PARTICLES = {
    "the",
    "van",
    "von",
    "der",
    "den",
    "del",
    "della",
    "delle",
    "and",
    "elder",
    "younger",
    "master",
    "unknown",
}


def _stem(word: str) -> str:
    return _SUFFIX.sub("", letters(word))


def _stems(text: str) -> tuple[str, ...]:
    return tuple(map(_stem, _WORD.findall(unicodedata.normalize("NFC", text))))


def _name_words(artist: str | None) -> set[str]:
    return {word for word in _stems(artist or "") if len(word) > 2 and word not in _PARTICLES}


def names_artist(text: str, artist: str | None) -> bool:
    return bool(_name_words(artist) & set(_stems(text)))


def has_date(text: str) -> bool:
    return bool(_DATE.search(text))


def contains_label(text: str, label: str) -> bool:
    """A label such as `1601-1650` is given away by any year inside it."""
    if span := _YEARS.fullmatch(label):
        return any(int(span[1]) <= int(year) <= int(span[2]) for year in re.findall(r"(?<!\d)\d{4}(?!\d)", text))
    return f" {' '.join(_stems(label))} " in f" {' '.join(_stems(text))} "


class Mask:
    """Removes every class's name, not only the true one, whose absence would be a clue in itself."""

    def __init__(self, classes: Sequence[str]) -> None:
        self.phrases = set(filter(None, map(_stems, classes)))
        self.lengths = set(map(len, self.phrases))

    def __call__(self, text: str, artist: str | None) -> str:
        text = _DATE.sub(" ", unicodedata.normalize("NFC", text))
        hidden = set(self._positions(_stems(text), _name_words(artist)))
        numbers = iter(range(len(text)))
        return _WORD.sub(lambda word: "" if next(numbers) in hidden else word[0], text)

    def _positions(self, stems: tuple[str, ...], name: set[str]) -> Iterable[int]:
        for start, stem in enumerate(stems):
            if stem in name:
                yield start
            for length in self.lengths:
                if stems[start : start + length] in self.phrases:
                    yield from range(start, start + length)
