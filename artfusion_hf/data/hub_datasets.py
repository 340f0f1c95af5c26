"""Fetches a Hub dataset's data files. A loading script is neither fetched nor run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub import HfFileSystem, list_repo_files, snapshot_download

from ..errors import UserError
from ..models.failures import first_line
from .files import Folder
from .layouts.arrow import read_parquet
from .listing import Listing
from .options import CorpusOptions


def download_dataset(repo: str, revision: str | None) -> Path:
    with _reaching(repo):
        return Path(snapshot_download(repo, repo_type="dataset", revision=revision, ignore_patterns=["*.py"]))


def stream_dataset(repo: str, revision: str | None, options: CorpusOptions) -> Listing | None:
    """Returns `None` unless the data is Parquet, the one layout that can be read in part."""

    def open_file(file: str) -> Any:
        return HfFileSystem().open(f"datasets/{repo}/{file}", "rb", revision=revision)

    with _reaching(repo):
        files = list_repo_files(repo, repo_type="dataset", revision=revision)
        shards = sorted(file for file in files if file.endswith(".parquet"))
        if not shards:
            return None
        card = snapshot_download(repo, repo_type="dataset", revision=revision, allow_patterns=["*.md", "*_infos.json"])
        return read_parquet(shards, open_file, options, Folder(Path(card)))


@contextmanager
def _reaching(repo: str) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # The clients raise their own, HTTP and operating-system errors.
        raise UserError(
            f"{repo} is not a file or folder, and the Hub did not provide it: {first_line(error)}"
        ) from error
