"""The failures that end a command with a message instead of a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class CommandError(Exception):
    exit_code = 1


class BadInput(CommandError):
    """The command was refused before it changed anything."""

    exit_code = 2


class TimedOut(CommandError):
    """The wait has ended but the run goes on. No run exits with this code, which is that of `timeout`."""

    exit_code = 124


@contextmanager
def as_bad_input(*kinds: type[Exception], about: object = None) -> Iterator[None]:
    """For errors whose own message says what is wrong. `about` is the flag or the file that goes in front of it."""
    try:
        yield
    except kinds as error:
        raise BadInput(f"{about}: {error}" if about else str(error)) from None


@contextmanager
def on_os_error(message: str, kind: type[CommandError] = BadInput) -> Iterator[None]:
    """Ends the command with the message, followed by the system's reason."""
    try:
        yield
    except OSError as error:
        raise kind(f"{message}: {error.strerror}") from None
