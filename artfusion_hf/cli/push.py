from typing import Annotated

import typer

from . import options


def push(
    repo: Annotated[str, typer.Argument(help="The repository to upload to, such as user/my-model.")],
    model: options.Model = "base",
    space: Annotated[bool, typer.Option("--space", help="Upload the demo of the model, as a Space.")] = False,
    public: Annotated[bool, typer.Option("--public/--private", help="Who may see a new repository.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the files, and upload nothing.")] = False,
    license: Annotated[str | None, typer.Option(help="The card's licence, as the Hub names it.")] = None,
) -> None:
    """Upload a model, or its Space, to the Hugging Face Hub."""
    from ..hub.publishing import push as push_model

    pushed = push_model(repo, model, space, public, dry_run, license)
    for name, size in pushed.files.items():
        print(f"{size:>13,}  {name}")
    summary = f"{len(pushed.files)} files ({sum(pushed.files.values()) / 1e6:.1f} MB)"
    visibility = "private" if pushed.is_private else "public"
    print(f"{'Would upload' if dry_run else 'Uploaded'} {summary} to {pushed.url or repo} ({visibility}).")
