"""The record store's layout. A key that names no module belongs to `runs.py`, `work.py` or `published.py`.

records/runs/<key>                         the Run; keys list newest first
records/sites/<site>                       sites.py: the site's newest run, and the one that says how it stands
records/work/<run>/brief                   the RunDefinition: what the run was started with
records/work/<run>/site                    whether the site is being deployed, and whether its pools are leftovers
records/work/<run>/subscription            what Azure said of the place where the cluster is to be deployed
records/work/<run>/hindsight               Microsoft's later failures, and whether the report foresaw them
records/work/<run>/summary                 what the fleet page needs of the run's report
records/work/<run>/asked                   a mark that the approvers have been asked
records/work/<run>/decision                the approvers' answer
records/work/<run>/cancel                  a mark that the run is to stop, with who asked and when
records/work/<run>/resumptions             how often the run has been resumed
records/work/<run>/taken                   locks.py: the run that took its locks while its lease had lapsed
records/work/<run>/progress/<node>         what the node is doing now
records/work/<run>/keys/<node>             the node's public key, for the password and the links
records/work/<run>/sign-ins/<nonce>        sign_ins.py: whether a call brought the deployment user's password
records/work/<run>/calls/<node>/<nonce>    a call's script, its IDs in Azure, and its errors
records/work/<run>/sent/<node>/<nonce>     a change that may have reached the node
records/work/<run>/pages/<nonce>           one page of a call's reply
records/work/<run>/readings/<nonce>        a whole reply, and how it compares with the file
records/work/<run>/stages/<node>/<stage>   how the stage ended for the node, or how far the node has got
records/work/events/<id>                   webhook.py: a mark that the webhook has been offered an event
reports/<site>/<run>/<file>                the plan and report in every format
reports/<site>/latest/<file>               sites.py: a copy of the files of the run that says how the site stands
reports/index.html, reports/index.json     fleet.py: the fleet page

records/fleet/rows                         fleet.py: each site's row of the fleet page
records/fleet/timer                        fleet.py: when a timer last drew the page of a large fleet
records/last-changes/<site>                the run that last sent a change to the site, and when
records/whole-reads/<site>                 the runs of the whole site that last read each node
records/locks/<machine>                    locks.py: the run that may change the machine, by a hash of its ID
records/leases/<run>                       locks.py: until when the run's locks hold
records/run-commands/<machine>             arc/claims.py: which call holds each Run Command under a delete lock
records/sightings/<machine>                winrm/link.py: where WinRM last found the node
records/denials/<machine>                  winrm/denials.py: refused WinRM logons, and those under way
records/launches/<nonce>                   winrm/transport.py: a mark that a call's script may have reached its node
records/secret-approvals/<hash>            secret_approvals.py: a run that allowed a secret to go to a machine
records/secret-approvals/search            secret_approvals.py: how far earlier runs have been searched for approvals
records/sign-ins/<hash>                    sign_ins.py: whether a version of that password failed, or who has it
records/node-keys/<machine>                sign_ins.py: the public key of a node that asks the directory
records/schedules/<site>                   schedules.py: the site's drift schedules
records/idempotency/<hash>.json            api/idempotency.py: the run that a caller's key started
records/doctor-<id>                        cli/onboarding/doctor.py: a test of the store, deleted at once
packages/<sha256>/package.json             packages.py: the index of a whole package, and its folder
packages/<sha256>/<folder>/<file>          packages.py: the package's files
packages/staging/<sha256>/<upload>/<file>  packages.py: an upload that has not been checked
"""

from shared.clients.records.sites import Sites
from shared.clients.records.work import WorkRecords


class Records(WorkRecords, Sites):
    """Everything that is stored about runs, which callers reach as `clients.records`."""
