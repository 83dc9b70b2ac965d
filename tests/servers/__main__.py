"""Runs this folder's tests against Debian's own servers, in network namespaces that have only loopback."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.servers.namespace import enclosed
from tests.servers.packages import provide_packages

FOLDER = Path(__file__).parent
PYTEST = [sys.executable, "-m", "pytest", f"--override-ini=testpaths={FOLDER}", "-p", "no:cacheprovider"]
# These folders are about half of the work. No test has to be listed, since the other half is all the rest.
_ONE_HALF = [FOLDER / "browser", FOLDER / "lldp"]


def run_enclosed(arguments):
    return subprocess.run(
        enclosed([*PYTEST, *arguments]), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
    )


def run_in_halves():
    """Each half has a namespace of its own, so their servers and firewall rules never meet."""
    with ThreadPoolExecutor() as pool:
        halves = list(pool.map(run_enclosed, (_ONE_HALF, [f"--ignore={folder}" for folder in _ONE_HALF])))
    sys.stdout.buffer.writelines(half.stdout for half in halves)
    sys.exit(1 if any(half.returncode for half in halves) else 0)


def main(arguments):
    provide_packages()
    if subprocess.call(enclosed(["true"])):
        sys.exit("This machine does not let root make a network namespace. A container needs CAP_SYS_ADMIN for that.")
    os.chdir(FOLDER.parents[1])
    if arguments:
        os.execvp("unshare", enclosed([*PYTEST, *arguments]))
    run_in_halves()


if __name__ == "__main__":
    main(sys.argv[1:])
