from pkgutil import resolve_name
from typing import get_type_hints

from activities import BY_MODULE
from shared.clients import Clients


def test_each_activity_has_a_function_that_takes_and_gives_what_its_signature_says():
    for module, signatures in BY_MODULE.items():
        for signature in signatures:
            function = resolve_name(f"activities.{module}:{signature.name}")
            assert list(get_type_hints(function).values()) == [Clients, signature.takes, signature.gives]
