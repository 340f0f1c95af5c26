import json
from typing import Annotated, Literal

import typer

from ..errors import printable
from . import options
from .similar import print_matches


def influence(
    image: Annotated[str, typer.Argument(help="An image file or URL. It need not be a painting.")],
    index: options.Index,
    top_k: Annotated[int, typer.Option(min=1, max=100, help="How many artists and works to give.")] = 5,
    format: Annotated[Literal["table", "json"], typer.Option(help="How to print them.")] = "table",
    sheet: options.Sheet = None,
    overwrite: options.Overwrite = False,
    model: options.IndexModel = None,
) -> None:
    """Say what an image resembles: its mix of styles, and the nearest artists and labelled works of an index."""
    from ..collection.search import Collection

    if sheet:
        from ..collection import pictures

        pictures.check_picture(sheet, overwrite)
    found = Collection(index, model).influence(image, top_k)
    if sheet:
        pictures.contact_sheet(found["evidence"], sheet, image)
    if format == "json":
        print(json.dumps(found, indent=2))
        return
    print("It resembles:" if found.get("is_artwork", True) else "It may not be an artwork. As one, it would resemble:")
    for part in found["mix"]:
        print(printable(f"  {part['score']:5.0%}  {part['label']}"))
    print("The artists whose works are most like it:" if found["artists"] else "The index names no artists.")
    for artist in found["artists"]:
        print(printable(f"  {artist['score']:5.2f}  {artist['artist']}, as in {artist['file']}"))
    print("The nearest labelled works:" if found["evidence"] else "The index has no labelled works.")
    print_matches(found["evidence"])
    print("This is resemblance. It does not show who made the image, or from what.")
