"""Role assignments: the deployer's, and those that are left from an earlier attempt."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from azure.mgmt.authorization.v2022_04_01 import AuthorizationManagementClient

from shared.clients.subscription.inquiry import Inquiry
from shared.facts.subscription import Deployer, Grant, Orphan
from shared.parameters.resources import Footprint, assignment_names
from shared.spec.model import ArcMachine

_READ_ROLES = "Microsoft.Authorization/roleAssignments/read and roleDefinitions/read"
_LEFTOVERS = "leftover role assignments"


def orphans(inquiry: Inquiry, machines: Sequence[ArcMachine]) -> tuple[Orphan, ...]:
    with inquiry.asking(_LEFTOVERS, _READ_ROLES, inquiry.group_scope):
        assignments = inquiry.client(AuthorizationManagementClient).role_assignments
        by_name = {each.name: each for each in _listed(assignments, inquiry.group_scope, "atScope()")}
        held = {arc.name: [by_name[name] for name in assignment_names(arc) if name in by_name] for arc in machines}
        if not any(held.values()):
            return ()
        with inquiry.asking(_LEFTOVERS, "Microsoft.HybridCompute/machines/read", inquiry.group_scope):
            listed = inquiry.arc.machines.list_by_resource_group(inquiry.group)
            identities = {str(each.name).lower(): each.identity.principal_id for each in listed if each.identity}
            stale = {
                name: tuple(each.id for each in found if each.principal_id != identities.get(name.lower()))
                for name, found in held.items()
            }
            return tuple(Orphan(machine=name, assignment_ids=ids) for name, ids in stale.items() if ids)
    return ()


def deployer(inquiry: Inquiry, planned: Footprint, named: str | None, requester: str | None) -> Deployer | None:
    """Unless the file names the deployer, it is a guess, and no question stays open if their roles cannot be read."""
    if (object_id := named or requester or inquiry.caller) is None:
        return None
    client, subject = inquiry.client(AuthorizationManagementClient), "the deployer's roles" if named else None

    def permissions(role_id: str, scope: str) -> list[Any]:
        role = role_id.rpartition("/")[2]
        return inquiry.shared(role, lambda: client.role_definitions.get(scope.lstrip("/"), role).permissions or [])

    def held_on(scope: str) -> list[tuple[str, Any]] | None:
        """Each permission with the scope that it was assigned at. `assignedTo` finds those of groups too."""
        with inquiry.asking(subject, _READ_ROLES, scope):
            found = _listed(client.role_assignments, scope, f"atScope() and assignedTo('{object_id}')")
            return [(each.scope, allowed) for each in found for allowed in permissions(each.role_definition_id, scope)]
        return None

    if (held := held_on(inquiry.group_scope)) is None:
        return None
    on_vaults = {vault: found for vault in planned.password_vaults if (found := held_on(vault)) is not None}
    return Deployer(
        object_id=object_id,
        is_named=named is not None,
        on_subscription=_grants([each for each in held if "/resourcegroups/" not in each[0].lower()]),
        on_group=_grants(held),
        on_secrets=tuple(Grant(actions=it.data_actions or (), not_actions=it.not_data_actions or ()) for _, it in held),
        on_vaults={vault: _grants(found) for vault, found in on_vaults.items()},
    )


def _grants(held: Sequence[tuple[str, Any]]) -> tuple[Grant, ...]:
    return tuple(Grant(actions=each.actions or (), not_actions=each.not_actions or ()) for _, each in held)


def _listed(assignments: Any, scope: str, where: str) -> list[Any]:
    """The SDK sends the filter as it is given."""
    return list(assignments.list_for_scope(scope.lstrip("/"), filter=quote(where)))
