"""How much text a model reads."""

MAX_TEXT_CHARACTERS = 200_000


def text_fault(text: str) -> str | None:
    """Why a text is refused, if it is. It is never cut short instead."""
    if len(text) > MAX_TEXT_CHARACTERS:
        return f"its text has {len(text):,} characters, and the limit is {MAX_TEXT_CHARACTERS:,}"
    return None
