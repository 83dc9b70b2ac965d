"""Telling a slip of the finger from another word."""

import re
from collections.abc import Iterable

LONG_WORD = 9


def near_miss(word: str, known: Iterable[str], *, generous: bool = False) -> str | None:
    """Returns the known word that is one slip away, ignoring case and punctuation.

    A slip adds, drops or changes a letter, or swaps two. With `generous`, a long word may be two slips away.
    """
    from rapidfuzz.distance import OSA  # It stays out of a cold start.

    slips = {each: OSA.distance(bare(word), bare(each), score_cutoff=2) for each in known}
    close = (each for each in slips if slips[each] <= (2 if generous and len(bare(each)) >= LONG_WORD else 1))
    return min(close, key=slips.__getitem__, default=None)


def bare(word: str) -> str:
    return re.sub(r"[\W_]+", "", word.lower())
