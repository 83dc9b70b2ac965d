"""Reading and writing models as JSON documents in the record store."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

from pydantic import ValidationError

from shared.clients.store import Conflict, Listed, Store, Stored
from shared.model import Model
from shared.run.store_errors import Damaged, Unreadable

_PARALLEL_READS = 8
_log = logging.getLogger("rackready.records")


@dataclass(frozen=True)
class Listing[T]:
    """Records by name. Those that cannot be read are listed apart, so that they neither hide the rest nor vanish."""

    found: dict[str, T] = field(default_factory=dict)
    unreadable: dict[str, Unreadable] = field(default_factory=dict)

    @property
    def damaged(self) -> dict[str, Unreadable]:
        return {name: record for name, record in self.unreadable.items() if not record.is_stray}


class Documents:
    """Unless it says otherwise, a method that reads one document raises Damaged if that exists and cannot be read."""

    def __init__(self, store: Store) -> None:
        self._store = store
        # A miss raises, and so is not cached: a deleted document can come back with the same ETag.
        self._version = lru_cache(maxsize=4096)(lambda key, _etag, model: self.require(key, model))
        self.stray = lru_cache(maxsize=256)(self._log_stray)

    def parse[T: Model](self, key: str, stored: Stored, model: type[T]) -> T:
        try:
            return model.model_validate_json(stored.data)
        except ValidationError:
            fault = "it is not what rackready writes there" if stored.data.strip(b"\0") else "it is empty"
            damage = Damaged(key, self._store.place(key), fault)
            _log.warning("%s", damage)
            raise damage from None

    def get[T: Model](self, key: str, model: type[T]) -> T | None:
        stored = self._store.get(key)
        return self.parse(key, stored, model) if stored else None

    def sound[T: Model](self, key: str, model: type[T]) -> T | None:
        """Takes a damaged document for a missing one, where that is the safe reading."""
        with suppress(Damaged):
            return self.get(key, model)
        return None

    def require[T: Model](self, key: str, model: type[T]) -> T:
        if (document := self.get(key, model)) is None:
            raise LookupError(f"{key} is missing from the record store")
        return document

    def listing[T: Model](
        self, prefix: str, model: type[T], names: re.Pattern[str], name_of: Callable[[T], str] | None = None
    ) -> Listing[T]:
        """Lists documents by the part of their key after the prefix, and fetches only those that have changed.

        A key that does not match `names` is a stray file. So is a copy, whose `name_of` differs from its key.
        """

        def fetch(entry: Listed) -> tuple[str, T | Unreadable | None]:
            name = entry.key.removeprefix(prefix)
            if not names.fullmatch(name):
                return name, self.stray(entry.key)
            try:
                document: T = self._version(entry.key, entry.etag, model)
            except LookupError:
                return name, None
            except Damaged as damage:
                return name, damage.record
            return name, self.stray(entry.key) if name_of and name_of(document) != name else document

        return as_listing(in_parallel(fetch, self._store.list(prefix)))

    def _log_stray(self, key: str) -> Unreadable:
        stray = Unreadable.stray(key, self._store.place(key))
        _log.warning("%s", stray.problem)
        return stray

    def mend[T: Model](self, key: str, model: type[T], anew: Callable[[], T]) -> None:
        """Replaces a damaged document with what `anew` returns, unless someone else has replaced it first."""
        if stored := self._store.get(key):
            try:
                self.parse(key, stored, model)
            except Damaged:
                with suppress(Conflict):
                    self._store.replace(key, anew().model_dump_json().encode(), stored.etag)

    def put(self, key: str, document: Model) -> None:
        self._store.put(key, document.model_dump_json().encode())

    def put_if_absent[T: Model](self, key: str, document: T) -> T:
        """Stores the document unless the key is taken, and returns whichever document is now stored."""
        while True:
            try:
                self._store.create(key, document.model_dump_json().encode())
            except Conflict:
                if standing := self.get(key, type(document)):
                    return standing
            else:
                return document

    def update[T: Model](self, key: str, model: type[T], change: Callable[[T], T], default: T | None = None) -> T:
        """Changes the document, or `default` if there is none. `change` is called again if another write came first."""
        while True:
            stored = self._store.get(key)
            if (before := self.parse(key, stored, model) if stored else default) is None:
                raise LookupError(f"{key} is missing from the record store")
            after = change(before)
            with suppress(Conflict):
                if stored is None:
                    self._store.create(key, after.model_dump_json().encode())
                elif after != before:
                    self._store.replace(key, after.model_dump_json().encode(), stored.etag)
                return after

    def mend_and_update[T: Model](self, key: str, change: Callable[[T], T], default: T) -> T:
        """Changes the document, or `default` if it is missing or damaged."""
        with suppress(Damaged):
            return self.update(key, type(default), change, default)
        self.mend(key, type(default), lambda: default)
        return self.update(key, type(default), change, default)


def read_each[T](read: Callable[[str], T | Unreadable | None], names: Iterable[str]) -> Listing[T]:
    return as_listing(in_parallel(lambda name: (name, attempt(read, name)), names))


def as_listing[T](results: Iterable[tuple[str, T | Unreadable | None]]) -> Listing[T]:
    listing = Listing[T]()
    for name, result in results:
        if isinstance(result, Unreadable):
            listing.unreadable[name] = result
        elif result is not None:
            listing.found[name] = result
    return listing


def attempt[**P, T](read: Callable[P, T], *arguments: P.args, **named: P.kwargs) -> T | Unreadable:
    try:
        return read(*arguments, **named)
    except Damaged as damage:
        return damage.record


def in_parallel[In, Out](function: Callable[[In], Out], inputs: Iterable[In]) -> Iterator[Out]:
    with ThreadPoolExecutor(_PARALLEL_READS) as pool:
        yield from pool.map(function, inputs)
