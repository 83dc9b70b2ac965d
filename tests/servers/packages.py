"""Installs the Debian packages that each folder below lists in its `packages.txt`.

It needs only the standard library, so it can be run by itself while the tools are still being installed.
"""

import contextlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parent
SERVICE_POLICY = Path("/usr/sbin/policy-rc.d")


def needed_packages():
    return sorted({name for file in FOLDER.rglob("packages.txt") for name in file.read_text("utf-8").split()})


def not_installed(packages):
    query = ["dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n", *packages]
    known = subprocess.run(query, capture_output=True, text=True, check=False).stdout.splitlines()
    return [name for name in packages if f"{name} installed" not in known]


@contextlib.contextmanager
def no_service_starts():
    """Debian starts a server as it installs it, unless this policy forbids that. A machine's own policy stays."""
    if SERVICE_POLICY.exists():
        yield
        return
    SERVICE_POLICY.write_text("#!/bin/sh\nexit 101\n", "ascii")
    try:
        SERVICE_POLICY.chmod(0o755)
        yield
    finally:
        SERVICE_POLICY.unlink()


def install(packages):
    apt = ["apt-get", "--quiet=2", "--option=DPkg::Lock::Timeout=300"]
    variables = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    print(f"Installing {' '.join(packages)}", file=sys.stderr, flush=True)
    subprocess.call([*apt, "update"], env=variables, stdout=2)  # If this fails, the lists at hand may still do.
    with no_service_starts():
        command = [*apt, "install", "--yes", "--no-install-recommends", "--no-remove", *packages]
        return subprocess.call(command, env=variables, stdin=subprocess.DEVNULL, stdout=2) == 0


def provide_packages():
    packages = needed_packages()
    if not shutil.which("dpkg-query") or os.geteuid() != 0:
        sys.exit(f"These tests need root on Debian, and these packages: {' '.join(packages)}")
    if (missing := not_installed(packages)) and not install(missing):
        sys.exit(f"Install these packages, and try again: {' '.join(missing)}")


if __name__ == "__main__":
    provide_packages()
