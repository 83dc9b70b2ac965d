"""Runs this folder's tests against Debian's own servers, in network namespaces that have only loopback."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import PIPE, STDOUT

from tests.servers.namespace import enclosed
from tests.servers.packages import provide_packages

FOLDER = Path(__file__).parent
PYTEST = [sys.executable, "-m", "pytest", f"--override-ini=testpaths={FOLDER}", "-p", "no:cacheprovider"]
# Each of these takes about as long as all the rest.
_LONG = [FOLDER / "browser", FOLDER / "directory"]


def run_enclosed(arguments):
    return subprocess.run(enclosed([*PYTEST, *arguments]), stdout=PIPE, stderr=STDOUT, check=False)


def run_in_parts():
    """Each part has a namespace of its own, so their servers and firewall rules never meet."""
    the_rest = [f"--ignore={folder}" for folder in _LONG]
    with ThreadPoolExecutor() as pool:
        parts = list(pool.map(run_enclosed, [*([folder] for folder in _LONG), the_rest]))
    sys.stdout.buffer.writelines(part.stdout for part in parts)
    sys.exit(1 if any(part.returncode for part in parts) else 0)


def main(arguments):
    provide_packages()
    if subprocess.call(enclosed(["true"])):
        sys.exit("This machine does not let root make a network namespace. A container needs CAP_SYS_ADMIN for that.")
    os.chdir(FOLDER.parents[1])
    if arguments:
        os.execvp("unshare", enclosed([*PYTEST, *arguments]))
    run_in_parts()


if __name__ == "__main__":
    main(sys.argv[1:])
