"""From a package's files to a `Package`: checked against its manifest, with its drivers indexed, in bounded memory."""

import hashlib
from collections.abc import Callable, Mapping
from io import SEEK_SET, RawIOBase, UnsupportedOperation
from typing import IO
from zipfile import ZipFile

from shared.sbe.archive import open_archive, path_of
from shared.sbe.inf import read_drivers
from shared.sbe.inf_syntax import InfError
from shared.sbe.layout import Source, find_layout
from shared.sbe.manifest import find_entry, read_xml
from shared.sbe.package import Driver, Package, PackageError, PackageFile

type Progress = Callable[[int], None]
"""A callback that is told how many more bytes have been read."""

_CHUNK_BYTES = 2**20
_MAX_INF_BYTES = 8 * 2**20
_MAX_TOTAL_INF_BYTES = 256 * 2**20
_MAX_HARDWARE_IDS = 200_000
_MAX_WARNINGS = 20


class HashingReader(RawIOBase):
    """Hashes what passes through it, so that a copy is checked without a second read."""

    def __init__(self, stream: IO[bytes], progress: Progress | None = None) -> None:
        self._stream = stream
        self._progress = progress
        self._hash = hashlib.sha256()
        self._size = 0

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        data = self._stream.read(size)
        self._hash.update(data)
        self._size += len(data)
        if self._progress:
            self._progress(len(data))
        return data

    def tell(self) -> int:
        return self._size

    def seek(self, offset: int, whence: int = SEEK_SET) -> int:
        """It can only go back to the start, for a copy that has to begin again."""
        if (offset, whence) != (0, SEEK_SET):
            raise UnsupportedOperation("a hash can only start again from the beginning")
        if self._progress:
            self._progress(-self._size)
        self._hash, self._size = hashlib.sha256(), 0
        return self._stream.seek(0)

    def as_file(self, name: str) -> PackageFile:
        return PackageFile(name=name, size=self._size, sha256=self._hash.hexdigest())


def hash_file(name: str, source: Source, progress: Progress | None = None) -> PackageFile:
    with source.open() as stream:
        reader = HashingReader(stream, progress)
        while reader.read(_CHUNK_BYTES):
            pass
    return reader.as_file(name)


def index_package(
    sources: Mapping[str, Source], place: str, measure: Callable[[str, Source], PackageFile] = hash_file
) -> Package:
    """Raises PackageError. Every fault except a wrong hash is found before the long read that `measure` makes."""
    layout = find_layout(sources, place)
    with sources[layout.manifest].open() as stream:
        entry = find_entry(stream, layout.manifest, layout.package_name)
    with sources[layout.metadata].open() as stream:
        read_xml(stream, layout.metadata)

    with sources[layout.archive].open() as stream, open_archive(stream, layout.archive) as archive:
        files = tuple(measure(name, sources[name]) for name in layout)
        if files[0].sha256 != entry.sha256:
            raise PackageError(
                f"{layout.archive} has the SHA-256 {files[0].sha256}, but {layout.manifest} says {entry.sha256}. "
                "The package is damaged or is not the OEM's. Download it again."
            )
        drivers, warnings = _index_drivers(archive, layout.archive)
    return entry.model_copy(update={"files": files, "drivers": drivers, "warnings": warnings})


def _index_drivers(archive: ZipFile, name: str) -> tuple[tuple[Driver, ...], tuple[str, ...]]:
    entries = [entry for entry in archive.infolist() if path_of(entry).lower().endswith(".inf")]
    if sum(min(entry.file_size, _MAX_INF_BYTES) for entry in entries) > _MAX_TOTAL_INF_BYTES:
        raise PackageError(f"{name} is refused: it holds over {_MAX_TOTAL_INF_BYTES // 2**20} MB of INF files.")
    drivers: list[Driver] = []
    warnings: list[str] = []
    hardware_ids = 0
    # In the order of the file: inside a compressed bundle, each step back means reading from the start again.
    for entry in sorted(entries, key=lambda entry: entry.header_offset):
        try:
            if entry.file_size > _MAX_INF_BYTES:
                raise InfError(f"it is larger than {_MAX_INF_BYTES // 2**20} MB")
            with archive.open(entry) as stream:
                offered = read_drivers(stream.read(_MAX_INF_BYTES), path_of(entry))
        except InfError as error:
            warnings.append(f"{path_of(entry)} was left out, because {error}.")
            continue
        drivers += offered
        hardware_ids += sum(len(driver.hardware_ids) for driver in offered)
        if hardware_ids > _MAX_HARDWARE_IDS:
            raise PackageError(f"{name} is refused: its INF files list over {_MAX_HARDWARE_IDS:,} devices.")
    if len(warnings) > _MAX_WARNINGS:
        warnings[_MAX_WARNINGS:] = [f"{len(warnings) - _MAX_WARNINGS} more INF files could not be read."]
    return tuple(drivers), tuple(warnings)
