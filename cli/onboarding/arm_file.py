"""Reading an ARM parameter file as people save it, or a template whose defaults hold the site."""

import json
import re
from typing import Any

from cli.files.document import listed
from cli.onboarding.draft import accepted
from shared.spec.keys import values
from shared.spec.model import SecretReference
from shared.spec.problems import SpecError, refusal
from shared.text import NOT_UTF8, UNREADABLE

# ARM allows comments and trailing commas. Strings are matched first, so that the slashes of a URL are left.
_STRING = r'("(?:[^"\\\n]|\\.)*+"?)'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*+[}\]])")
_BICEP = re.compile(r"^[ \t]*(?:using|param)[ \t]+\S", re.MULTILINE)


class Given:
    """A file's parameters, by name. Raises SpecError."""

    def __init__(self, text: str) -> None:
        self._parameters = _parameters(text)
        self._asked: set[str] = set()

    def __getitem__(self, name: str) -> Any:
        self._asked.add(name.lower())
        entry = get(self._parameters, name)
        if get(entry, "type") is None or get(entry, "value") is not None:
            return get(entry, "value")
        return _without_expressions(get(entry, "defaultValue"))

    def unread(self, *excused: str) -> tuple[str, ...]:
        """The parameters that have a value, and that nobody has asked for so far."""
        known = self._asked | set(map(str.lower, excused))
        names = self._parameters if isinstance(self._parameters, dict) else ()
        return tuple(name for name in names if name.lower() not in known and self._has_value(name))

    def _has_value(self, name: str) -> bool:
        try:
            return self[name] not in (None, "", [], {})
        except SpecError:  # What we do not read need not be UTF-8.
            return True

    def metadata(self, name: str, key: str) -> Any:
        return get(self._parameters, name, "metadata", key)

    def reference(self, name: str, *keys: str) -> Any:
        return get(self._parameters, name, "reference", *keys)

    def secret(self, name: str) -> SecretReference | None:
        vault, secret = self.reference(name, "keyVault", "id"), self.reference(name, "secretName")
        if not (isinstance(vault, str) and isinstance(secret, str)):
            return None
        found: SecretReference | None = accepted(values.SECRET_REFERENCE, f"keyvault://{vault.split('/')[-1]}/{secret}")
        return found


def _parameters(text: str) -> object:
    for pattern in (_COMMENT, _TRAILING_COMMA):
        text = pattern.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    marked = "\n".join(_marked(line, number) for number, line in enumerate(text.split("\n"), 1))
    try:
        document = json.loads(marked, parse_int=str)
    except json.JSONDecodeError as error:
        if _BICEP.search(text):
            advice = "`az bicep build-params --file FILE` makes JSON of a .bicepparam, and `az bicep build` of a .bicep"
            raise refusal(f"this is Bicep, not JSON; {advice}") from None
        raise refusal(f"not valid JSON: {error.msg}", error.lineno) from None
    except RecursionError:
        raise refusal("the file is nested too deeply") from None
    # With --stdout, `az bicep build-params` wraps the file in another.
    if isinstance(wrapped := get(document, "parametersJson"), str):
        return _parameters(wrapped)
    return get(document, "parameters") or document


def _without_expressions(default: object) -> Any:
    """In a template, a text in brackets is worked out at deployment, unless its first bracket is doubled."""
    if isinstance(default, dict):
        return {key: _without_expressions(value) for key, value in default.items()}
    if isinstance(default, list):
        return [_without_expressions(value) for value in default]
    if isinstance(default, str) and default.startswith("[") and default.endswith("]"):
        return default[1:] if default.startswith("[[") else None
    return default


def _marked(line: str, number: int) -> str:
    """JSON keeps no line numbers, so a string that is not UTF-8 is replaced by its own, for `get` to report."""
    return re.sub(_STRING, lambda found: f'"{UNREADABLE}{number}"' if UNREADABLE in found[0] else found[0], line)


def get(found: object, *keys: str) -> Any:
    """Ignores the case of keys, as ARM does. Raises SpecError for a value that is not UTF-8."""
    for key in keys:
        items = found.items() if isinstance(found, dict) else ()
        found = next((value for name, value in items if name.lower() == key.lower()), None)
    for value in listed(found):
        if isinstance(value, str) and (mark := re.fullmatch(f"{UNREADABLE}([0-9]{{1,7}})", value)):
            raise refusal(f"the value {NOT_UTF8}", int(mark[1]))
    return found


def word(found: object) -> str:
    return "" if found is None else str(found).lower()


def is_true(found: object) -> bool:
    return word(found) == "true"
