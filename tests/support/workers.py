"""A pytest plugin that keeps the workers' time for the tests."""

import gc

import pytest

# The other long files come early by their names.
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
    """A long file that started last would leave the other workers idle."""
    items.sort(key=lambda item: not item.nodeid.startswith(_LONG))
