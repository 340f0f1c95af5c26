import json
from typing import Annotated, Literal

import typer

from ..errors import Skipped, announce
from . import options
from .summary import print_audit


def audit(
    context: typer.Context,
    data: options.Data,
    format: Annotated[Literal["table", "json"], typer.Option(help="`json` lists every finding.")] = "table",
    label: options.Label = None,
    multi_label: options.MultiLabel = None,
    image_column: options.ImageColumn = None,
    artist_column: options.ArtistColumn = None,
    split_column: options.SplitColumn = None,
    split_by: options.SplitBy = None,
    revision: options.Revision = None,
    streaming: options.Streaming = False,
    max_rows: options.MaxRows = None,
) -> None:
    """List broken files, duplicates, conflicting labels, leaks between splits and class balance."""
    from ..data.audit import audit as audit_corpus

    findings = audit_corpus(data, **options.corpus_options(context))
    if format == "json":
        print(json.dumps(findings, indent=2))
    else:
        print_audit(findings)
    announce([Skipped(**item) for item in findings["broken"]])
    raise typer.Exit(1 if findings["broken"] else 0)
