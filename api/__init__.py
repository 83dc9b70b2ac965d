"""The HTTP and timer triggers. Importing a module adds its functions to the blueprint."""

from api import answer_page, gate, openapi, packages, results, runs, schedules, sites  # noqa: F401
from api.routing import blueprint
from api.timers import triggers  # noqa: F401

__all__ = ["blueprint"]
