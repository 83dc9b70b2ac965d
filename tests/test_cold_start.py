"""The Functions host imports the app before it answers anything, so what only some work needs must wait for it."""

import subprocess
import sys
from pathlib import Path

ON_FIRST_USE = {
    "azure.identity",
    "azure.keyvault",
    "azure.mgmt",
    "azure.storage",
    "cryptography",
    "jinja2",
    "pypsrp",
    "rapidfuzz",
    "requests",
    "yaml",
}


def test_importing_the_app_loads_no_library_that_can_wait():
    program = "import sys, function_app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=Path(__file__).parent.parent, text=True)
    assert ON_FIRST_USE.intersection(loaded.split()) == set()
