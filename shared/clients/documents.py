"""Models in the record store."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from typing import cast

from shared.clients.store import Conflict, Listed, Store
from shared.model import Model

_PARALLEL_READS = 8


class Documents:
    def __init__(self, store: Store) -> None:
        self._store = store
        # A miss raises, and so is not cached: a deleted document can come back with the same ETag.
        self._version = lru_cache(maxsize=4096)(lambda key, _etag, model: self.require(key, model))

    def get[T: Model](self, key: str, model: type[T]) -> T | None:
        stored = self._store.get(key)
        return model.model_validate_json(stored.data) if stored else None

    def require[T: Model](self, key: str, model: type[T]) -> T:
        if (document := self.get(key, model)) is None:
            raise LookupError(f"{key} is missing from the record store")
        return document

    def under[T: Model](self, prefix: str, model: type[T]) -> list[T]:
        return list(self.by_name(prefix, model).values())

    def by_name[T: Model](self, prefix: str, model: type[T]) -> dict[str, T]:
        """By what follows the prefix. Fetches only what has changed since it was last listed."""

        def fetch(entry: Listed) -> tuple[str, T] | None:
            with suppress(LookupError):
                return entry.key.removeprefix(prefix), cast(T, self._version(entry.key, entry.etag, model))
            return None

        return dict(filter(None, in_parallel(fetch, self._store.list(prefix))))

    def put(self, key: str, document: Model) -> None:
        self._store.put(key, document.model_dump_json().encode())

    def first[T: Model](self, key: str, document: T) -> T:
        """Stores the document unless the key is taken, and returns whichever stands."""
        while True:
            try:
                self._store.create(key, document.model_dump_json().encode())
            except Conflict:
                if standing := self.get(key, type(document)):
                    return standing
            else:
                return document

    def update[T: Model](self, key: str, model: type[T], change: Callable[[T], T]) -> T:
        while stored := self._store.get(key):
            before = model.model_validate_json(stored.data)
            if (after := change(before)) == before:
                return before
            try:
                self._store.replace(key, after.model_dump_json().encode(), stored.etag)
            except Conflict:
                continue
            return after
        raise LookupError(f"{key} is missing from the record store")


def in_parallel[In, Out](function: Callable[[In], Out], inputs: Iterable[In]) -> Iterator[Out]:
    with ThreadPoolExecutor(_PARALLEL_READS) as pool:
        yield from pool.map(function, inputs)
