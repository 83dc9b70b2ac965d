import pytest

from cli.connection import open_azure
from cli.options import Local


@pytest.mark.parametrize(("given", "is_needed"), [(None, False), ("false", False), ("true", True)])
def test_secrets_need_no_approval_under_the_users_own_sign_in_unless_asked(given, is_needed, tmp_path, monkeypatch):
    monkeypatch.setattr("cli.connection.user_credential", lambda: None)
    if given:
        monkeypatch.setenv("RACKREADY_SECRETS_NEED_APPROVAL", given)
    with open_azure(Local(records=tmp_path)) as clients:
        assert clients.settings.secrets_need_approval is is_needed
