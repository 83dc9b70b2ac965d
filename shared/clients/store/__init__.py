"""The record store keeps bytes under keys. Its conditional writes make locks and decisions safe."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import BinaryIO, Protocol


@dataclass(frozen=True)
class Stored:
    data: bytes
    etag: str


@dataclass(frozen=True)
class Listed:
    key: str
    etag: str


class Conflict(Exception):
    """Someone else wrote the key first."""


class LinksDenied(Exception):
    """The app may not sign links, and a retry will not help. That right needs a role on the whole account."""


class Store(Protocol):
    """A key is a path with slashes whose first part, `records`, `reports` or `packages`, is its container."""

    full_at: datetime | None
    """When a write of this process last found the disk full."""

    def place(self, key: str) -> str:
        """Describes where the key is stored, for a message."""

    def require_room(self) -> None:
        """Raises DiskFull if the last write that found the disk full would do so again."""

    def get(self, key: str) -> Stored | None: ...

    def put(self, key: str, data: bytes, content_type: str = "application/json") -> None: ...

    def create(self, key: str, data: bytes) -> None:
        """Raises Conflict if the key exists."""

    def replace(self, key: str, data: bytes, etag: str) -> None:
        """Raises Conflict if the key has changed or gone since it had that ETag."""

    def delete(self, key: str, etag: str | None = None) -> None:
        """Does nothing if the key is gone. Raises Conflict if it has changed since it had that ETag."""

    def list(self, prefix: str) -> Iterator[Listed]:
        """Yields the keys that start with the prefix, lazily and in sorted order."""

    def upload(self, key: str, source: BinaryIO, size: int) -> None:
        """Stores a stream without holding it all in memory. The key appears whole or not at all."""

    def open(self, key: str) -> BinaryIO:
        """Opens a seekable stream that holds little in memory. Raises FileNotFoundError if the key is missing."""
