"""Where the bytes of a user's file become text. A byte order mark names the encoding, and nothing is guessed."""

import codecs

UNREADABLE = "\ufffd"
"""Stands in the text for bytes that are not valid in its encoding."""
NOT_UTF8 = "is not UTF-8 text; save as UTF-8, and check its letters"

# The mark of UTF-32 begins with that of UTF-16, so it is tried first.
_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "utf-8": (codecs.BOM_UTF8,),
}


def decode(data: bytes, *, unmarked: str = "utf-8", exactly: bool = False) -> str:
    """A comment may hold anything, so bad bytes become `UNREADABLE`, and the caller refuses that in what it reads.

    With `exactly`, they raise UnicodeDecodeError instead, and the mark of UTF-8 stays in the text.
    """
    encoding = next((name for name, marks in _MARKS.items() if data.startswith(marks)), unmarked)
    text = data.decode(encoding, errors="strict" if exactly else "replace")
    return text if exactly else text.lstrip("\ufeff")


def without_mark(data: bytes) -> bytes:
    """For a reader that takes only UTF-8, and refuses bad bytes itself."""
    return data.removeprefix(codecs.BOM_UTF8)
