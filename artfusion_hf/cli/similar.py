import json
import sys
from typing import Annotated, Any, Literal

import typer

from ..errors import printable
from ..outputs import write_csv
from . import options

_COLUMNS = ("file", "score", "label", "label_source", "artist")


def similar(
    index: options.Index,
    image: Annotated[str | None, typer.Argument(help="An image file or URL.")] = None,
    text: Annotated[str | None, typer.Option(help="Search by these words instead.")] = None,
    top_k: Annotated[int, typer.Option(min=1, help="How many works to give.")] = 10,
    format: Annotated[Literal["table", "jsonl", "csv"], typer.Option(help="How to print them.")] = "table",
    sheet: options.Sheet = None,
    overwrite: options.Overwrite = False,
    model: options.IndexModel = None,
) -> None:
    """Find the works of an index that are most like an image, or like words."""
    from ..collection.search import Collection

    if sheet:
        from ..collection import pictures

        pictures.check_picture(sheet, overwrite)
    matches = Collection(index, model).similar(image, text, top_k)
    if format == "jsonl":
        print(*map(json.dumps, matches), sep="\n")
    elif format == "csv":
        write_csv(sys.stdout, [_COLUMNS, *([match[name] for name in _COLUMNS] for match in matches)])
    else:
        print_matches(matches)
    if sheet:
        pictures.contact_sheet(matches[: pictures.MAX_ON_SHEET], sheet, image)


def print_matches(matches: list[dict[str, Any]]) -> None:
    for match in matches:
        print(printable(f"  {match['score']:5.2f}  {match['file']}  ({match['label']}, {match['label_source']})"))
