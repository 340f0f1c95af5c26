from pathlib import Path
from typing import Annotated

import typer

from . import options


def map(
    index: options.Index,
    output: Annotated[Path, typer.Option(help="The picture to write, such as map.png.")],
    overwrite: options.Overwrite = False,
) -> None:
    """Draw a map of a collection, on which like works lie together."""
    from ..collection.pictures import check_picture, draw_map
    from ..collection.search import Collection

    check_picture(output, overwrite)
    draw_map(Collection(index), output)
    print(f"Wrote {output}")
