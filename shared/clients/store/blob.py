"""The record store in a storage account."""

import io
from collections.abc import Buffer, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any, BinaryIO

from azure.core import MatchConditions
from azure.core.credentials import TokenCredential
from azure.core.exceptions import ResourceExistsError, ResourceModifiedError, ResourceNotFoundError
from azure.storage.blob import (
    BlobClient,
    BlobSasPermissions,
    BlobServiceClient,
    ContentSettings,
    LinearRetry,
    generate_blob_sas,
)

from shared.clients.store import Conflict, Listed, Stored

_BLOCK_BYTES = 8 * 1024 * 1024
_READ_AHEAD_BYTES = 4 * 1024 * 1024
_CLOCK_ALLOWANCE = timedelta(minutes=15)


class BlobStore:
    full_at: datetime | None = None

    def __init__(self, endpoint: str, credential: TokenCredential, **connection: Any) -> None:
        self._service = BlobServiceClient(
            endpoint,
            credential,
            max_single_put_size=_BLOCK_BYTES,
            max_block_size=_BLOCK_BYTES,
            # Longer outages are waited out on durable timers, not inside a call.
            retry_policy=LinearRetry(backoff=0, retry_total=2, random_jitter_range=0),
            **connection,
        )
        # Building a blob's client takes a quarter as long as a request, and a run asks for a few blobs again and again.
        self._blob = lru_cache(maxsize=64)(lambda key: self._service.get_blob_client(*key.split("/", 1)))

    def place(self, key: str) -> str:
        return f"{key} in the storage account {self._service.account_name}"

    def require_room(self) -> None:
        """A storage account has no disk to fill."""

    def get(self, key: str) -> Stored | None:
        try:
            download = self._blob(key).download_blob()
        except ResourceNotFoundError:
            return None
        return Stored(download.readall(), download.properties.etag)

    def put(self, key: str, data: bytes, content_type: str = "application/json") -> None:
        self._write(key, data, content_type, overwrite=True)

    def create(self, key: str, data: bytes) -> None:
        try:
            self._write(key, data, overwrite=False)
        except (ResourceExistsError, ResourceModifiedError):
            raise Conflict(key) from None

    def replace(self, key: str, data: bytes, etag: str) -> None:
        try:
            self._write(key, data, overwrite=True, **_if_unchanged(etag))
        except (ResourceModifiedError, ResourceNotFoundError):
            raise Conflict(key) from None

    def delete(self, key: str, etag: str | None = None) -> None:
        try:
            self._blob(key).delete_blob(**_if_unchanged(etag))
        except ResourceNotFoundError:
            pass
        except ResourceModifiedError:
            if self._blob(key).exists():
                raise Conflict(key) from None

    def list(self, prefix: str) -> Iterator[Listed]:
        container, _, start = prefix.partition("/")
        with suppress(ResourceNotFoundError):
            for blob in self._service.get_container_client(container).list_blobs(name_starts_with=start):
                # Listings give the ETag bare, and everything else in quotes.
                yield Listed(f"{container}/{blob.name}", f'"{blob.etag.strip('"')}"')

    def upload(self, key: str, source: BinaryIO, size: int) -> None:
        self._write(key, source, "application/octet-stream", overwrite=True, length=size)

    def open(self, key: str) -> BinaryIO:
        try:
            return io.BufferedReader(_RangeReader(self._blob(key)), _READ_AHEAD_BYTES)
        except ResourceNotFoundError:
            raise FileNotFoundError(key) from None

    def link(self, key: str, lifetime: timedelta, *, write: bool = False) -> str:
        """A URL with a user-delegation SAS that either reads or writes this one blob."""
        blob, now = self._blob(key), datetime.now(UTC)
        start, expiry = now - _CLOCK_ALLOWANCE, now + lifetime
        signature = generate_blob_sas(
            str(blob.account_name),
            blob.container_name,
            blob.blob_name,
            user_delegation_key=self._service.get_user_delegation_key(start, expiry),
            permission=BlobSasPermissions(read=not write, create=write, write=write),
            start=start,
            expiry=expiry,
            protocol="https",
        )
        return f"{blob.url}?{signature}"

    def _write(self, key: str, data: bytes | BinaryIO, content_type: str = "application/json", **how: Any) -> None:
        blob, content = self._blob(key), ContentSettings(content_type=content_type)
        position = 0 if isinstance(data, bytes) else data.tell()
        try:
            blob.upload_blob(data, content_settings=content, **how)
        except ResourceNotFoundError as error:
            if getattr(error, "error_code", None) != "ContainerNotFound":
                raise
            # An account that our templates did not make starts without containers.
            with suppress(ResourceExistsError):
                self._service.create_container(blob.container_name)
            if not isinstance(data, bytes):
                data.seek(position)
            blob.upload_blob(data, content_settings=content, **how)


def _if_unchanged(etag: str | None) -> dict[str, Any]:
    return {"etag": etag, "match_condition": MatchConditions.IfNotModified} if etag else {}


class _RangeReader(io.RawIOBase):
    """Reads a blob as a file. A read fails if the blob has been overwritten since it was opened."""

    def __init__(self, blob: BlobClient) -> None:
        properties = blob.get_blob_properties()
        self._blob, self._size, self._etag, self._position = blob, properties.size, properties.etag, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        if position < 0:
            raise OSError("cannot seek before the start of a blob")
        self._position = position
        return position

    def readall(self) -> bytes:
        """Reads the rest in one request. The inherited method would make one for every 8 KB."""
        rest = bytearray(max(0, self._size - self._position))
        self.readinto(rest)
        return bytes(rest)

    def readinto(self, buffer: Buffer) -> int:
        view = memoryview(buffer)
        length = min(len(view), self._size - self._position)
        if length <= 0:
            return 0
        view[:length] = self._blob.download_blob(self._position, length, **_if_unchanged(self._etag)).readall()
        self._position += length
        return length
