"""Reads which styles each artist belongs to, from a table such as Best Artworks' `artists.csv`."""

from pathlib import Path

from ..errors import UserError, logger
from .columns import ARTIST, find_column
from .labels import letters, unify_lists
from .tables import read_table

_WHO = (ARTIST[0], ("name",), ARTIST[1], ("label",))
_STYLES = (("style", "styles", "movement", "movements"), ("genre",))


def read_roll_up(table: Path, artists: list[str]) -> dict[str, list[str]]:
    """Returns the styles of each of `artists`."""
    rows = read_table(table)
    who, what = (find_column(rows, role, "a table with fewer columns") for role in (_WHO, _STYLES))
    if who is None or what is None:
        raise UserError(f"{table} needs a column artist (or name) and a column style. It has: {', '.join(rows)}.")
    styles: dict[str, set[str]] = {}
    for name, names in rows.assign(**{what: unify_lists(rows[what])})[[who, what]].dropna().to_numpy():
        styles.setdefault(letters(name), set()).update(names)
    roll_up = {artist: sorted(styles.get(letters(artist), ())) for artist in artists}
    unknown = [artist for artist in artists if not roll_up[artist]]
    if len(unknown) == len(artists):
        raise UserError(f"{table} names none of the classes, such as {artists[0]}.")
    if unknown:
        logger.warning("%s gives no style for: %s", table.name, ", ".join(unknown))
    return roll_up
