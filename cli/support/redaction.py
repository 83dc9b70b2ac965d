"""Copying what `allowed.py` lists, and nothing else."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from itertools import groupby
from typing import NamedTuple

from pydantic import JsonValue

from cli.support.allowed import FILES, Each, Kind, Rule
from cli.support.secrets import LEFT_OUT
from cli.support.stand_ins import StandIns
from cli.support.wording import PUNCTUATION, WORD, maker_of, phrases, terms, vocabulary, words_of
from shared.grouping import grouped

GAP = "[...]"
_HRESULT = re.compile(r"0x80[0-9a-fA-F]{6}")

type _Leaf = Kind | re.Pattern[str]


def redacted(files: Mapping[str, JsonValue]) -> dict[str, JsonValue]:
    """Goes through the files twice, since a text can mention a name before the field that holds it."""
    stand_ins = StandIns()

    def copy(prose: Callable[[str], str]) -> dict[str, JsonValue]:
        rewrite = partial(_rewritten, stand_ins, prose)
        return {name: _copy(value, FILES[name], rewrite) for name, value in files.items() if name in FILES}

    copy(lambda _: LEFT_OUT)
    return copy(cache(_Prose(stand_ins).redact))


def _copy(value: JsonValue, rule: Rule, rewrite: Callable[[str, _Leaf], str]) -> JsonValue:
    match value, rule:
        case (None | "", _) | (bool() | int() | float(), Kind.NUMBER):
            return value
        case list() as entries, _:
            return [_copy(entry, rule, rewrite) for entry in entries]
        case _, pick if callable(pick):
            return _copy(value, pick(value), rewrite)
        case str() as text, (Kind() | re.Pattern()) as leaf:
            return rewrite(text, leaf)
        case dict() as entries, Each(of_key, of_value):
            return {str(_copy(key, of_key, rewrite)): _copy(entry, of_value, rewrite) for key, entry in entries.items()}
        case dict() as entries, Mapping() as listed:
            kept = {key: _copy(entry, listed[key], rewrite) for key, entry in entries.items() if key in listed}
            # A key can be a name itself, so the others are only counted.
            others = sum(key not in listed and entry not in (None, "") for key, entry in entries.items())
            return kept | {LEFT_OUT: others} if others else kept
    return LEFT_OUT


def _rewritten(stand_ins: StandIns, prose: Callable[[str], str], text: str, rule: _Leaf) -> str:
    match rule:
        case Kind.PROSE:
            return prose(text)
        case Kind.LABEL:
            return _label(text, stand_ins)
        case Kind.NAME:
            return stand_ins.give(text, "name")
        case Kind.ID:
            return stand_ins.give(text, "id")
        case Kind.PRODUCT:
            return stand_ins.give(text, f"{maker_of(text) or ''} product".lstrip())
        case Kind.TERM if text in terms():
            # A step's name or a state says much in an error. A plain word such as "storage" does not.
            if text[0].isupper():
                stand_ins.public.add(text)
            return text
        case re.Pattern() if rule.fullmatch(text):
            stand_ins.public.add(text)
            # An address has the shape of a version.
            return stand_ins.by_words.get(words_of(text.lower()), text)
    return LEFT_OUT


def _label(text: str, stand_ins: StandIns) -> str:
    # A disk that is named "boot" must not take that word out of Secure_Boot.
    names = {" ".join(words) for words in stand_ins.by_words if words} - vocabulary()
    for name in sorted(names, key=len, reverse=True):
        text = re.sub(rf"(?i)(?<![^\W_]){re.escape(name)}(?![^\W_])", GAP, text)
    return WORD.sub(lambda word: word[0] if word[0].lower() in vocabulary() else GAP, text)


class _Piece(NamedTuple):
    length: int
    """How many words of the text it stands for."""
    text: str
    is_lone_word: bool = False


class _Prose:
    """Rebuilds free text from our own phrases and the stand-ins alone, so that no spelling of a name slips through."""

    def __init__(self, stand_ins: StandIns) -> None:
        self._stand_ins = stand_ins
        self._lengths = grouped((words[0].lower(), len(words)) for words in (*phrases(), *stand_ins.by_words) if words)

    def redact(self, text: str) -> str:
        pieces = list(self._pieces(text.split(), words_of(text)))
        # Between unknown words, a single word of ours may be part of somebody's name.
        has_gaps = any(piece.text == GAP for piece in pieces)
        texts = (GAP if has_gaps and piece.is_lone_word else piece.text for piece in pieces)
        return " ".join(GAP if is_gap else " ".join(run) for is_gap, run in groupby(texts, GAP.__eq__))

    def _pieces(self, written: list[str], words: tuple[str, ...]) -> Iterator[_Piece]:
        start = 0
        while start < len(words):
            lengths = sorted({1, *self._lengths.get(words[start].lower(), ())}, reverse=True)
            readings = (self._read(written[start : start + n], words[start : start + n]) for n in lengths)
            piece = next(filter(None, readings), _Piece(1, GAP))
            start += piece.length
            yield piece

    def _read(self, written: list[str], words: tuple[str, ...]) -> _Piece | None:
        text, bare, is_one = " ".join(written), " ".join(words), len(words) == 1
        stand_in = self._stand_ins.by_words.get(words_of(text.lower()))
        if not stand_in and is_one and (bare in self._stand_ins.public or _HRESULT.fullmatch(bare)):
            return _Piece(1, text)
        if stand_in := stand_in or self._stand_ins.by_shape(bare):
            return _Piece(len(words), text.replace(text.strip(PUNCTUATION), stand_in, 1))
        return _Piece(len(words), text, is_lone_word=is_one) if words in phrases() else None
