"""NTLM against a machine's local accounts, with Windows' lockout."""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from spnego._ntlm import NTLMProxy
from spnego._ntlm_raw.crypto import ntowfv1
from spnego._ntlm_raw.messages import Authenticate, AvId, Challenge
from spnego.exceptions import SpnegoError

from sandbox.windows.machine import Machine

_BUILT_IN_ADMINISTRATOR = 500
_ENVIRONMENT = threading.Lock()


class Logon:
    """One connection's."""

    def __init__(self, machine: Machine, opening: bytes) -> None:
        self._machine = machine
        self.is_elevated = False
        with _accounts(""):
            self.context = NTLMProxy(usage="accept")
        # pyspnego would give the name of the computer that runs the sandbox.
        made, name = Challenge.unpack(self.context.step(opening) or b""), machine.document["computer_name"][:15].upper()
        about = made.target_info
        assert about
        about[AvId.nb_computer_name] = about[AvId.nb_domain_name] = about[AvId.dns_computer_name] = name
        self.context._temp_challenge = Challenge(made.flags, made.server_challenge, name, about)
        self.challenge = self.context._temp_challenge.pack()

    def finish(self, token: bytes) -> bool:
        document, claim = self._machine.document, Authenticate.unpack(token)
        name = next((name for name in document["users"] if name.lower() == str(claim.user_name).lower()), None)
        if name is None or (user := document["users"][name]).get("locked_out"):
            return False
        is_right = user["password"] is not None and self._proves(token, claim, user["password"])
        failures = 0 if is_right else user["failed_logons"] + 1
        if failures != user["failed_logons"]:
            locked_out = failures >= document["account_policy"]["lockout_threshold"]
            self._machine.merge({"users": {name: {"failed_logons": failures, "locked_out": locked_out}}})
        has_expired = user.get("password_expired") or user.get("account_expired")
        keeps_rights = user["rid"] == _BUILT_IN_ADMINISTRATOR or document["winrm"]["token_filter_policy"]
        self.is_elevated = user["admin"] and keeps_rights
        return is_right and user["enabled"] and not has_expired

    def _proves(self, token: bytes, claim: Authenticate, password: str) -> bool:
        username = "\\".join(filter(None, (claim.domain_name, claim.user_name)))
        try:
            with _accounts(f"{username}:1000:{'0' * 32}:{ntowfv1(password).hex()}:[U]:LCT-0"):
                self.context.step(token)
        except SpnegoError:
            return False
        return True


@contextmanager
def _accounts(lines: str) -> Iterator[None]:
    """pyspnego takes them from a file that a variable of the whole process names."""
    with _ENVIRONMENT, tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        print(lines, file=file, flush=True)
        os.environ["NTLM_USER_FILE"] = file.name
        try:
            yield
        finally:
            del os.environ["NTLM_USER_FILE"]
