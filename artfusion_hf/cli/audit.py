import json
from typing import Annotated, Any, Literal

import typer

from ..errors import Skipped, announce
from . import options
from .summary import print_audit


@options.reads_corpus()
def audit(
    data: options.Data,
    format: Annotated[Literal["table", "json"], typer.Option(help="`json` lists every finding.")] = "table",
    **corpus: Any,
) -> None:
    """List broken files, duplicates, conflicting labels, leaks between splits and class balance."""
    from ..data.audit import audit as audit_corpus

    findings = audit_corpus(data, **corpus)
    if format == "json":
        print(json.dumps(findings, indent=2))
    else:
        print_audit(findings)
    announce([Skipped(**item) for item in findings["broken"]])
    raise typer.Exit(1 if findings["broken"] else 0)
