"""Asking a node something over WinRM, at whichever of its addresses it has now.

Another machine can hold an address that the node has left or has yet to take. If that machine accepts the logon, we
recognize it by its hardware. If it refuses, we recognize it by its name, and do not try to log on to it again.
"""

import base64
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from functools import cached_property, partial

from pydantic import Field, JsonValue

from shared.clients import Clients
from shared.clients.records.keys import machine_key
from shared.clients.store.documents import Documents
from shared.clients.vault import SecretUnavailable
from shared.clients.winrm.denials import LOCKOUT_WINDOW, Logon
from shared.clients.winrm.logon import CarefulLogon
from shared.clients.winrm.shell import (
    Account,
    Denied,
    Dropped,
    Endpoint,
    Forbidden,
    Unreachable,
    WinRmFailure,
)
from shared.facts.logon import known_addresses, logon_secret, uses_https
from shared.facts.node import Target
from shared.guards.machine import identity_argument
from shared.model import Model
from shared.scripts.protocol import as_parameter
from shared.scripts.winrm import question_script

_ANSWER = re.compile(r"<answer>([A-Za-z0-9+/=]+)</answer>")
_NETBIOS_LENGTH = 15
_LIMITED = (
    ". The file limits who may use WinRM: if rackready runs elsewhere, add its address to "
    "os_configuration.remoting.allowed_source_cidrs and apply over Arc"
)

type Attachment = Callable[[], Iterable[bytes]]


class NodeError(WinRmFailure):
    """The node took the request, and it failed there."""


class _AnotherMachine(Unreachable):
    def __init__(self, endpoint: Endpoint, node: str) -> None:
        advice = "check the address, serial_number and the MACs"
        super().__init__(f"{endpoint.label} is another machine than the file's {node}: {advice}")
        self.endpoint = endpoint


class _Question(Model):
    function: str
    arguments: dict[str, JsonValue]
    identity: JsonValue


class _Answer(Model):
    value: JsonValue = None
    error: str | None = None
    is_another_machine: bool = False


class _Sighting(Model):
    """Where the node last answered, and under what name."""

    address: str | None = None
    name: str | None = None
    strangers: dict[str, datetime] = Field(default_factory=dict)
    """The names of other machines that refused our logon, and when they did."""


class Link:
    def __init__(self, clients: Clients, target: Target) -> None:
        self._settings, self._vault, self._documents = clients.settings, clients.vault, Documents(clients.store)
        self._denials = clients.denials
        self._spec, self._options, self._known = target.spec, target.options, known_addresses(target)
        self._secret, self._https = logon_secret(target), uses_https(target)
        self._key = machine_key("sightings", self._spec.arc)

    def ask(
        self, function: str, attachment: Attachment | None = None, *, is_guarded: bool = False, **arguments: JsonValue
    ) -> JsonValue:
        """Calls a node function that is safe to repeat. Set `is_guarded` if its script checks the identity itself."""
        addresses = self._addresses()
        script = question_script(function)

        def exchange(endpoint: Endpoint, identity: JsonValue) -> JsonValue:
            request = as_parameter(_Question(function=function, arguments=arguments, identity=identity))
            logon = CarefulLogon(self._denials, self._spec.arc, self._credentials[1], endpoint)
            output, errors = logon.run(script, request, attachment and attachment())
            return self._value_in(endpoint, output, errors)

        if len(addresses) == 1:
            return exchange(self._endpoint(addresses[0]), None if is_guarded else identity_argument(self._spec))
        try:
            return self._search(addresses, partial(exchange, identity=identity_argument(self._spec)))
        except _AnotherMachine as only_answer:
            if not is_guarded:
                raise
            return exchange(only_answer.endpoint, None)

    def _search(self, addresses: Sequence[str], exchange: Callable[[Endpoint], JsonValue]) -> JsonValue:
        last, now = self._documents.get(self._key, _Sighting) or _Sighting(), datetime.now(UTC)
        strangers = {name: at for name, at in last.strangers.items() if now - at < LOCKOUT_WINDOW}
        failures: list[WinRmFailure] = []
        for address in sorted(addresses, key=lambda address: address != last.address):
            endpoint, name = self._endpoint(address), ""
            try:
                if (name := endpoint.computer_name()) in strangers:
                    raise _stranger(endpoint, name, strangers[name])
                value = exchange(endpoint)
            except Denied as denial:
                if name in (last.name, self._spec.name.upper()[:_NETBIOS_LENGTH]):
                    raise next((lost for lost in failures if isinstance(lost, Dropped)), denial) from None
                strangers[name] = now
                failures.append(_stranger(endpoint, name, now) if last.name else denial)
            except (Unreachable, Dropped, Forbidden) as failure:
                failures.append(failure)
            except NodeError:
                # The request will be retried, and must not cause another failed logon on the other machines each time.
                self._remember(last, last.model_copy(update={"strangers": strangers}))
                raise
            else:
                self._remember(last, _Sighting(address=address, name=name, strangers=strangers))
                return value
        if last.name:
            self._remember(last, last.model_copy(update={"strangers": strangers}))
        # A node that has answered before may only be restarting, whatever is at its other address.
        # Whatever else went wrong, the caller must learn that its command may have run.
        gravest = (Dropped, Denied) if last.name else (Dropped, Denied, Forbidden, _AnotherMachine)
        telling = (failure for kind in gravest for failure in failures if isinstance(failure, kind))
        raise next(telling, Unreachable(". ".join(map(str, failures))))

    def _remember(self, last: _Sighting, sighting: _Sighting) -> None:
        if sighting != last:
            self._documents.put(self._key, sighting)

    def _value_in(self, endpoint: Endpoint, output: str, errors: str) -> JsonValue:
        if not (found := _ANSWER.search("".join(output.split()))):
            if "<answer>" in output or not errors.strip():
                raise Dropped(f"{endpoint.label} gave no whole answer")
            said = " ".join(re.sub(r"#< CLIXML|<[^>]*>|_x000[AD]_", " ", errors).split())[:400]
            raise NodeError(f"{endpoint.label} could not run PowerShell: {said}")
        answer = _Answer.model_validate_json(base64.b64decode(found[1]))
        if answer.is_another_machine:
            raise _AnotherMachine(endpoint, self._spec.name)
        if answer.error is not None:
            raise NodeError(f"{endpoint.label}: {answer.error}")
        return answer.value

    def _addresses(self) -> list[str]:
        name, known = self._spec.name, self._known
        if not known:
            raise Forbidden(f"WinRM has no address for {name}: give --node-address {name}=IP")
        if allowed := list(filter(self._settings.allows_winrm_at, known)):
            return allowed
        raise Forbidden(f"WinRM may not connect to {', '.join(known)}: add the range to RACKREADY_ALLOWED_WINRM_RANGES")

    def _endpoint(self, address: str) -> Endpoint:
        hint = _LIMITED if self._spec.remoting.sources else ""
        return Endpoint(self._settings, address, self._credentials[0], https=self._https, hint=hint)

    @cached_property
    def _credentials(self) -> tuple[Account, Logon]:
        admin, secret = self._spec.local_admin, self._secret
        username = self._options.winrm_username or (admin and admin.username)
        if not username or not secret:
            raise Forbidden(
                "WinRM has no account: set identity.local_admin, or give --winrm-username and --winrm-password"
            )
        try:
            password, version = self._vault.read_with_version(secret)
        except SecretUnavailable as unavailable:
            raise Forbidden(f"WinRM has no password for {username}. {unavailable}") from None
        if not password:
            # The NTLM library would look for a credential of this host's instead.
            raise Forbidden(f"WinRM has no password for {username}. The secret {secret} is empty")
        return Account(username, password), Logon(username=username.casefold(), secret=secret, version=version)


def _stranger(endpoint: Endpoint, name: str, denied_at: datetime) -> Unreachable:
    return Unreachable(
        f"{endpoint.label} is {name}, not the machine that last answered for this node. It denied access, "
        f"and is left alone until {denied_at + LOCKOUT_WINDOW:%H:%M} UTC: check the address and the password"
    )
