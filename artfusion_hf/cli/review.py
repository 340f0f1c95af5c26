from pathlib import Path
from typing import Annotated

import typer

from ..errors import require_extra
from . import options


def review(
    index: options.Index,
    export: Annotated[Path | None, typer.Option(help="Write the catalogue to this .xlsx or .csv file instead.")] = None,
    overwrite: options.Overwrite = False,
    port: options.Port = None,
) -> None:
    """Accept or correct an index's most doubtful labels in a browser, on this machine only."""
    from ..collection.reviewing import export_catalogue
    from ..collection.search import Collection

    collection = Collection(index)
    if export:
        export_catalogue(collection, export, overwrite)
        print(f"Wrote {len(collection.works)} works to {export}")
        return
    require_extra("This page", "gradio")
    from ..app.review import launch_review

    launch_review(collection, port)
