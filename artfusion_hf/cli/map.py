from pathlib import Path
from typing import Annotated

import typer

from . import options


def draw_map(
    index: options.Index,
    output: Annotated[Path, typer.Option(help="The picture to write, such as map.png.")],
    overwrite: options.Overwrite = False,
) -> None:
    """Draw a map of a collection, on which like works lie together."""
    from ..collection import pictures
    from ..collection.search import Collection

    pictures.check_picture(output, overwrite)
    pictures.draw_map(Collection(index), output)
    print(f"Wrote {output}")
