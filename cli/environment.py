"""The app's settings, as the user's environment gives them."""

from pydantic import ValidationError
from pydantic_settings import SettingsError

from cli.errors import BadInput
from shared.settings import Settings


def environment_settings() -> Settings:
    try:
        return Settings()
    except (ValidationError, SettingsError) as error:
        raise BadInput(f"A RACKREADY_ environment variable cannot be used: {error}") from None
