"""Uploads what `export` writes to the Hub."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from huggingface_hub import CommitOperationAdd, HfApi, get_token, metadata_save
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.repocard import metadata_load
from huggingface_hub.utils import validate_repo_id

from ..errors import UserError
from ..inference.loading import ModelName
from ..models.failures import first_line
from .cards import CARD_FILE, PLACEHOLDER
from .export import export

_REFUSALS = {
    401: "The Hub did not accept your token. Run `hf auth login`, or set HF_TOKEN to a valid one.",
    403: "Your token has no permission to write to {repo}. Use a write token of an account that may.",
}


class Pushed(NamedTuple):
    """`files` has each file's size in bytes. A dry run has no `url`."""

    files: dict[str, int]
    is_private: bool
    url: str | None = None


def push(
    repo: str,
    model: ModelName = "base",
    space: bool = False,
    public: bool = False,
    dry_run: bool = False,
    license: str | None = None,
) -> Pushed:
    """Makes one commit, so a failure leaves the repository as it was. A dry run needs no token and no network."""
    try:
        validate_repo_id(repo)
    except HFValidationError as error:
        raise UserError(f"{repo!r} is not the name of a Hub repository, such as user/my-model.") from error
    if not dry_run and get_token() is None:
        raise UserError("There is no Hugging Face token. Run `hf auth login`, or set HF_TOKEN.")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        export(model, folder, "space" if space else None)
        if license:
            metadata = metadata_load(folder / CARD_FILE) or {}
            metadata.pop("license_name", None)
            metadata_save(folder / CARD_FILE, metadata | {"license": license})
        files = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}
        sizes = {name: path.stat().st_size for name, path in files.items()}
        if dry_run:
            return Pushed(sizes, not public)
        with _explaining_failures(repo):
            return Pushed(sizes, *_upload(repo, files, space, public))


def _upload(repo: str, files: dict[str, Path], space: bool, public: bool) -> tuple[bool, str]:
    api, kind, sdk = HfApi(), "space" if space else "model", "gradio" if space else None
    url = api.create_repo(repo, private=not public, repo_type=kind, space_sdk=sdk, exist_ok=True)
    is_private = api.repo_info(url.repo_id, repo_type=kind).private is not False
    if not (is_private or public):
        raise UserError(f"{url.repo_id} already exists and is public. Pass --public to upload to it all the same.")
    card = files[CARD_FILE]
    card.write_bytes(card.read_bytes().replace(PLACEHOLDER.encode(), url.repo_id.encode()))
    additions = [CommitOperationAdd(name, path) for name, path in files.items()]
    api.create_commit(url.repo_id, additions, commit_message=f"Upload the {kind}", repo_type=kind)
    return is_private, str(url)


@contextmanager
def _explaining_failures(repo: str) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except HfHubHTTPError as error:
        refusal = _REFUSALS.get(error.response.status_code, "").format(repo=repo)
        raise UserError(
            refusal or f"The Hub refused the upload: {error.server_message or first_line(error)}"
        ) from error
    except ValueError as error:  # The Hub found fault with the card.
        raise UserError(f"The Hub refused the upload: {error}") from error
    except Exception as error:  # The client, its HTTP library and its storage library each raise their own.
        cause = first_line(error) or type(error).__name__
        raise UserError(f"The connection to the Hub failed ({cause}). It is safe to run the command again.") from error
