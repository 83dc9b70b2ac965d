"""What Azure Resource Manager knows about machines and about the caller's rights. Nothing here reaches a node."""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from azure.core.exceptions import AzureError, ClientAuthenticationError
from azure.mgmt.hybridcompute.models import Machine

from shared.clients.arc.errors import lacks_role, reason_of
from shared.clients.arc.management_locks import ManagementLock, list_all, locks_on
from shared.clients.arc.transport import ArcTransport
from shared.facts.subscription import Grant
from shared.spec.model import ArcMachine

# Someone is waiting at a terminal, so here the SDK may sleep through throttling.
_RETRIES = 3


class InventoryError(Exception):
    def __init__(self, message: str, fix: str) -> None:
        super().__init__(message)
        self.fix = fix


class Inventory:
    def __init__(self, arc: ArcTransport, subscription_id: str, resource_group: str) -> None:
        self._client = arc.client(subscription_id)
        self._subscription_id, self._group = subscription_id, resource_group

    def machines(self) -> list[Machine]:
        with self._explaining("machines/read"):
            return list(self._client.machines.list_by_resource_group(self._group, retry_total=_RETRIES))

    def command_names(self, machine: ArcMachine) -> list[str]:
        with self._explaining("machines/runCommands/read"):
            commands = self._client.machine_run_commands.list(self._group, machine.name, retry_total=_RETRIES)
            return [str(command.name) for command in commands]

    def locks(self, machine: ArcMachine) -> list[ManagementLock] | None:
        """Returns None if the locks cannot be listed, which is no fault, since a run does not need that right."""
        try:
            return list(locks_on(self._client, machine, retry_total=_RETRIES))
        except AzureError:
            return None

    def grants(self, machine: ArcMachine | None = None) -> list[Grant]:
        """The caller's roles on the machine, or on the whole group. Deny assignments and locks do not show."""
        group = f"/subscriptions/{self._subscription_id}/resourceGroups/{self._group}"
        scope = machine.resource_id if machine else group
        link = f"{scope}/providers/Microsoft.Authorization/permissions?api-version=2022-04-01"
        with self._explaining("machines/read"):
            roles = list_all(self._client, link, retry_total=_RETRIES)
            return [Grant(actions=role["actions"], not_actions=role.get("notActions", ())) for role in roles]

    @contextmanager
    def _explaining(self, action: str) -> Iterator[None]:
        try:
            yield
        except AzureError as error:
            status = getattr(error, "status_code", None)
            if isinstance(error, ClientAuthenticationError):
                problem = f"Could not sign in to Azure: {error.message.splitlines()[0]}"
                fix = "Run `az login --tenant <tenant>` for the subscription's tenant"
            elif status == HTTPStatus.FORBIDDEN:
                problem = f"Access to resource group {self._group} is denied ({reason_of(error)})"
                grant = f"Check its name, and grant Microsoft.HybridCompute/{action} on it"
                fix = grant if lacks_role(error) else "See to Azure's reason, which no role would cure"
            elif status == HTTPStatus.NOT_FOUND:
                problem = f"Azure has no resource group {self._group} in subscription {self._subscription_id}"
                fix = "Check both, and that you are signed in to their tenant"
            else:
                problem = f"Azure Resource Manager could not be read: {error.message.splitlines()[0]}"
                fix = "Check this computer's connection and proxy, then try again"
            raise InventoryError(problem, fix) from None
