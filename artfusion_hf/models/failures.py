"""Wording for the failures of other libraries."""


def first_line(error: Exception) -> str:
    """The Hub's client explains at length."""
    return str(error).strip().partition("\n")[0]
