"""Who is calling, as App Service authentication tells it, and which of their roles count at a site."""

import base64
from dataclasses import dataclass

from api.problems import Refusal
from shared.contract import Role
from shared.model import Model
from shared.run.record import Person
from shared.settings import Settings

PRINCIPAL_HEADER = "X-MS-CLIENT-PRINCIPAL"
SITES_SETTING = "the setting RACKREADY_SITES"

# A claim comes under its name in the token or under a URI, depending on the kind of token and of sign-in.
_WS = "http://schemas.xmlsoap.org/ws/2005/05/identity/claims"
_ROLES = ("roles", "http://schemas.microsoft.com/ws/2008/06/identity/claims/role")
_OBJECT_ID = ("oid", "http://schemas.microsoft.com/identity/claims/objectidentifier")
_ADDRESSES = ("preferred_username", "upn", f"{_WS}/upn", "email", f"{_WS}/emailaddress", "unique_name", f"{_WS}/name")
# Not `email`: two accounts can have the same one.
_SIGN_IN_NAMES = ("preferred_username", "upn", f"{_WS}/upn")
_NAMES = ("name", *_ADDRESSES, "app_displayname", "azp", "appid", *_OBJECT_ID)


class _Claim(Model):
    typ: str
    val: str


class _Principal(Model):
    claims: tuple[_Claim, ...]

    def values(self, types: tuple[str, ...]) -> list[str]:
        return [claim.val for typ in types for claim in self.claims if claim.typ == typ and claim.val]


@dataclass(frozen=True)
class Caller:
    person: Person
    roles: frozenset[Role]
    names: frozenset[str] = frozenset()
    """The names that a site can list the caller by: the object ID and sign-in names, in lower case."""


def identify(header: str | None, settings: Settings) -> Caller:
    if not settings.platform_authentication:
        raise Refusal(403, "App Service authentication is off, so callers cannot be told apart. Turn it on.")
    try:
        principal = _Principal.model_validate_json(base64.b64decode(header or ""))
        name = principal.values(_NAMES)[0]
    except (ValueError, IndexError):
        raise Refusal(401, "Sign in, or send a bearer token for this app.") from None
    # A guest's sign-in name can have its provider in front, as in live.com#name@example.com.
    addresses = (value.lower().removeprefix("live.com#") for value in principal.values(_ADDRESSES) if "@" in value)
    person = Person(
        name=name,
        object_id=next(iter(principal.values(_OBJECT_ID)), None),
        addresses=tuple(dict.fromkeys(addresses)),
    )
    roles = frozenset(role for role in Role if role in principal.values(_ROLES))
    return Caller(person, roles, frozenset(map(str.lower, principal.values((*_OBJECT_ID, *_SIGN_IN_NAMES)))))


def identity_of(person: Person) -> str:
    return person.object_id or person.name


def is_same_person(one: Person, other: Person) -> bool:
    return identity_of(one) == identity_of(other) or not set(one.addresses).isdisjoint(other.addresses)


def roles_at(site: str, caller: Caller, settings: Settings) -> frozenset[Role]:
    """The caller's roles that count at the site. A site's lists only take away Operator and Approver."""
    if (binding := settings.sites.get(site.lower())) is None:
        return caller.roles
    listed = {Role.OPERATOR: binding.operators, Role.APPROVER: binding.approvers}
    return caller.roles - {role for role, people in listed.items() if caller.names.isdisjoint(people)}


def is_own_site(site: str, caller: Caller, settings: Settings) -> bool:
    """A site that is not bound is everyone's."""
    binding = settings.sites.get(site.lower())
    return binding is None or not caller.names.isdisjoint((*binding.operators, *binding.approvers))


def require_role_at(site: str, roles: tuple[Role, ...], caller: Caller, settings: Settings) -> None:
    if roles_at(site, caller, settings).isdisjoint(roles):
        lists = " or ".join(f"{role.lower()}s" for role in roles if role in caller.roles)
        raise Refusal(403, f"{caller.person.name} is not among the {lists} of site {site} in {SITES_SETTING}.")


def require_still(role: Role, site: str, person: Person, settings: Settings) -> None:
    """Checks a role again, because a schedule acts for its author and approver long after their requests."""
    names = frozenset(filter(None, (person.object_id, *person.addresses)))
    require_role_at(site, (role,), Caller(person, frozenset({role}), names), settings)
