"""The HTTP and timer triggers. Importing a module adds its functions to the blueprint."""

from api import (  # noqa: F401
    answer_page,
    gate,
    handover,
    hindsight,
    openapi,
    packages,
    resume,
    runs,
    schedules,
    scripts,
    sites,
    standing_approval,
)
from api.routing import blueprint
from api.timers import triggers  # noqa: F401

__all__ = ["blueprint"]
