"""A pytest plugin that keeps the workers' time for the tests."""

import gc

import pytest

# These end PowerShell processes, which is cheapest before other tests have warmed those up.
_KILLING = (
    "tests/sandbox/test_shells.py",
    "tests/sandbox/test_windows_machine.py",
    "tests/shared/clients/winrm/test_launching.py",
)
# A long file that started last would leave the other workers idle. The other long ones come early by their names.
_LONG = ("tests/test_packaging.py", "tests/upgrades/")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What is imported and collected stays to the end, so the garbage collector need never look through it."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: (not item.nodeid.startswith(_KILLING), not item.nodeid.startswith(_LONG)))
