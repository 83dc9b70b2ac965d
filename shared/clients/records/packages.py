"""SBE packages in the store, each under its hash.

A package exists once its record does, and never changes after that. Each attempt to store one copies the files to a
folder of its own, to which no write link is ever made, so neither a rival attempt nor an uploader can touch them.
"""

import io
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from http import HTTPStatus
from typing import BinaryIO, Protocol, cast, runtime_checkable

from azure.core.exceptions import HttpResponseError

from shared.clients.store import LinksDenied, Store
from shared.clients.store.documents import Documents
from shared.contract.uploads import Upload
from shared.model import Model
from shared.sbe.index import HashingReader, Progress, index_package
from shared.sbe.layout import Source, find_layout
from shared.sbe.manifest import find_entry
from shared.sbe.package import Package, PackageError, PackageFile

LINK_LIFETIME = timedelta(hours=2)
MAX_UPLOAD_BYTES = 2 * 2**30
"""The most that Windows PowerShell can download. It is also small enough to commit before HTTP times out."""


@runtime_checkable
class _LinkingStore(Protocol):
    def link(self, key: str, lifetime: timedelta, *, write: bool = False) -> str: ...


def lacks_data_role(error: Exception) -> bool:
    """A storage account's firewall answers 403 too, with another code."""
    return getattr(error, "error_code", None) == "AuthorizationPermissionMismatch"


class _Record(Model):
    package: Package
    folder: str


class Packages:
    def __init__(self, store: Store) -> None:
        self._store, self._documents = store, Documents(store)
        self._records: dict[str, _Record] = {}

    @property
    def downloadable(self) -> bool:
        return isinstance(self._store, _LinkingStore)

    def get(self, sha256: str) -> Package | None:
        record = self._find(sha256)
        return record.package if record else None

    def download_links(self, package: Package) -> dict[str, str]:
        """Makes a signed link to each file. The links are secrets, so make them where they are used."""
        try:
            return {file.name: self._link(self._key(package, file.name)) for file in package.files}
        except HttpResponseError as error:
            if error.status_code != HTTPStatus.FORBIDDEN:
                raise
            said = error.message.partition("\n")[0]
            role = " The app needs Storage Blob Delegator on the whole account." if lacks_data_role(error) else ""
            raise LinksDenied(f"The storage account refused to sign one: {said}{role}") from error

    def open_file(self, package: Package, name: str) -> BinaryIO:
        return self._store.open(self._key(package, name))

    def upload(self, package: Package, sources: Mapping[str, Source], progress: Progress | None = None) -> Package:
        """Stores a package that this process has indexed, unless it is there. Returns the one that is stored."""
        if stored := self.get(package.key):
            return stored
        with self._attempt(package.key, sources) as folder:
            for file in package.files:
                if self._copy(folder, file.name, sources[file.name], progress) != file:
                    raise PackageError(f"{file.name} changed while it was being stored. Try again.")
            return self._publish(package, folder)

    def begin(self, sha256: str, names: tuple[str, ...]) -> Upload:
        layout = find_layout(names, "The list of files")
        if stored := self.get(sha256):
            return Upload(stored=stored)
        upload_id = uuid.uuid4().hex
        links = {name: self._link(f"{_staging(sha256, upload_id)}/{name}", write=True) for name in layout}
        return Upload(upload_id=upload_id, links=links)

    def commit(self, sha256: str, upload_id: str) -> Package:
        """Checks and indexes what was uploaded, then publishes it. It is safe to call again."""
        keys = [listed.key for listed in self._store.list(f"{_staging(sha256, upload_id)}/")]
        package = self.get(sha256) or self._accept(sha256, {key.rpartition("/")[2]: self._source(key) for key in keys})
        for key in keys:
            self._store.delete(key)
        return package

    def _accept(self, sha256: str, staged: Mapping[str, Source]) -> Package:
        find_layout(staged, "The upload")
        if sum(source.size for source in staged.values()) > MAX_UPLOAD_BYTES:
            raise PackageError(f"The upload is over the limit of {MAX_UPLOAD_BYTES // 2**30} GB.")
        with self._attempt(sha256, staged) as folder:
            files = {name: self._copy(folder, name, source) for name, source in staged.items()}
            copies = {name: self._source(f"{folder}/{name}") for name in staged}
            package = index_package(copies, "The upload", measure=lambda name, _: files[name])
            for candidate in (package, package.as_revision()):
                if candidate.key == sha256:
                    return self._publish(candidate, folder)
            raise PackageError(f"{package.archive.name} has the SHA-256 {package.sha256}, not {sha256}.")

    @contextmanager
    def _attempt(self, sha256: str, sources: Mapping[str, Source]) -> Iterator[str]:
        """Yields a new folder, and empties it afterwards unless the package was published from it."""
        folder = f"packages/{sha256}/{uuid.uuid4().hex}"
        try:
            yield folder
        finally:
            # Ask the store, because a write that seemed to fail may have published the folder.
            record = self._find(sha256)
            if record is None or record.folder != folder:
                for name in sources:
                    self._store.delete(f"{folder}/{name}")

    def _copy(self, folder: str, name: str, source: Source, progress: Progress | None = None) -> PackageFile:
        with source.open() as stream:
            reader = HashingReader(stream, progress)
            self._store.upload(f"{folder}/{name}", cast(BinaryIO, reader), source.size)
        return reader.as_file(name)

    def _publish(self, package: Package, folder: str) -> Package:
        record = _Record(package=package, folder=folder)
        return self._documents.put_if_absent(_record_key(package.key), record).package

    def _find(self, sha256: str) -> _Record | None:
        if sha256 not in self._records and (record := self._documents.get(_record_key(sha256), _Record)):
            self._records[sha256] = self._with_solutions(record) if record.package.solutions is None else record
        return self._records.get(sha256)

    def _with_solutions(self, record: _Record) -> _Record:
        """An earlier release's record lacks them, but the manifest that it stored has them."""
        layout = find_layout([file.name for file in record.package.files], record.folder)
        with self._store.open(f"{record.folder}/{layout.manifest}") as manifest:
            solutions = find_entry(manifest, layout.manifest, layout.package_name).solutions
        return _Record(package=record.package.model_copy(update={"solutions": solutions}), folder=record.folder)

    def _key(self, package: Package, name: str) -> str:
        record = self._find(package.key)
        if record is None:
            raise FileNotFoundError(f"The package {package.key} is not stored.")
        return f"{record.folder}/{name}"

    def _source(self, key: str) -> Source:
        with self._store.open(key) as stream:
            return Source(stream.seek(0, io.SEEK_END), partial(self._store.open, key))

    def _link(self, key: str, *, write: bool = False) -> str:
        if not isinstance(self._store, _LinkingStore):
            raise TypeError("Links need a storage account: ask `downloadable` first.")
        return self._store.link(key, LINK_LIFETIME, write=write)


def _record_key(sha256: str) -> str:
    return f"packages/{sha256}/package.json"


def _staging(sha256: str, upload_id: str) -> str:
    return f"packages/staging/{sha256}/{upload_id}"
