"""Downloading the tutorials' data sets from their publishers."""

import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple
from urllib.request import urlopen

from figbench.errors import Unavailable
from figbench.storage import atomically

TIMEOUT_SECONDS = 60
MOST_BYTES = 2**31
_PIECE_BYTES = 2**18


class Download(NamedTuple):
    url: str
    sha256: str
    credit: str
    workload: str

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    def is_at(self, path: Path) -> bool:
        return path.is_file() and _sha256(path) == self.sha256


DOWNLOADS = {
    "cifar10": Download(
        "https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz",
        "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd",
        "CIFAR-10, by Alex Krizhevsky, Vinod Nair and Geoffrey Hinton",
        "cifar1",
    ),
    "catsdogs": Download(
        "https://download.microsoft.com/download/3/E/1/3E1C3F21-ECDB-4869-8368-6DEBA77B919F/"
        "kagglecatsanddogs_5340.zip",
        "b7974bd00a84a99921f36ee4403f089853777b5ae8d151c76a86e64900334af9",
        "Cats and dogs, from Microsoft's Asirra set",
        "catsdogs1",
    ),
}


def fetch(
    url: str,
    sha256: str,
    path: Path,
    progress: Callable[[int], AbstractContextManager[Callable[[int], None]]],
) -> None:
    """Nothing is left at `path` unless all of it came, and is right."""
    with atomically(path) as draft:
        try:
            with urlopen(url, timeout=TIMEOUT_SECONDS) as response, draft.open("wb") as file:
                expected = int(response.headers.get("Content-Length") or 0)
                with progress(expected) as advance:
                    while file.tell() <= MOST_BYTES and (piece := response.read(_PIECE_BYTES)):
                        advance(file.write(piece))
                if file.tell() < min(expected, MOST_BYTES):
                    raise OSError(f"it stopped after {file.tell():,} of {expected:,} bytes")
        except (OSError, HTTPException, ValueError) as error:
            raise Unavailable(f"cannot fetch {url}: {error}") from None
        if (found := _sha256(draft)) != sha256:
            raise Unavailable(
                f"{url} is not the published file, and was not kept: its SHA-256 checksum is "
                f"{found}, and should be {sha256}"
            )


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
