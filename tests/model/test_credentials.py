import json

import pytest
from model_server import ModelServer, Response, failure, reply
from pydantic import BaseModel

from vcot_lift.model.client import Model
from vcot_lift.model.credentials import connect
from vcot_lift.model.errors import ServiceFailed
from vcot_lift.model.prompts import Prompt
from vcot_lift.model.settings import ModelSettings

USUAL, ITS_OWN = "dummy-for-the-usual-server", "dummy-for-the-other-server"


class Nothing(BaseModel):
    pass


def headers_sent(server, **settings):
    with Model(server.settings(**{"api_key": None, "cache": False} | settings)) as model:
        model.ask(Prompt("Well?"), Nothing)
    return server.requests[-1].headers


@pytest.fixture
def server():
    with ModelServer(lambda _: reply({})) as server:
        yield server


@pytest.fixture(autouse=True)
def profile(monkeypatch, tmp_path):
    """Writes the SDK's default profile, in a folder that is otherwise empty."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))

    def write(**config):
        monkeypatch.setenv("ANTHROPIC_CONFIG_DIR", str(tmp_path))
        for folder, content in {
            "configs": {"authentication": {"type": "user_oauth"}, "workspace_id": USUAL, **config},
            "credentials": {"type": "oauth_token", "access_token": USUAL},
        }.items():
            (tmp_path / folder).mkdir()
            (tmp_path / folder / "default.json").write_text(json.dumps(content))
            (tmp_path / folder / "default.json").chmod(0o600)

    return write


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("ANTHROPIC_API_KEY", USUAL),
        ("ANTHROPIC_AUTH_TOKEN", USUAL),
        ("ANTHROPIC_CUSTOM_HEADERS", f"X-Gateway: {USUAL}\nauthorization: Bearer {USUAL}"),
    ],
)
def test_what_the_environment_holds_goes_only_to_the_server_that_it_names(
    server, monkeypatch, variable, value
):
    monkeypatch.setenv(variable, value)
    assert USUAL not in str(headers_sent(server))
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{server.url}/usual/")
    assert USUAL in str(headers_sent(server, base_url=None))
    assert USUAL in str(headers_sent(server, base_url=f"{server.url}/usual"))
    assert USUAL not in str(headers_sent(server, base_url=f"{server.url}/other"))
    keyed = str(headers_sent(server, api_key=ITS_OWN))
    assert ITS_OWN in keyed
    assert USUAL not in keyed


def test_a_profile_goes_only_to_its_own_server(server, profile):
    profile(base_url=f"{server.url}/usual")
    assert USUAL in headers_sent(server, base_url=None)["authorization"]
    assert USUAL not in str(headers_sent(server))
    with connect(ModelSettings("m", "https://api.anthropic.com")) as unused:
        assert (unused.credentials, unused.base_url.host) == (None, "api.anthropic.com")


def test_the_key_for_a_base_url_goes_only_there(server, monkeypatch):
    monkeypatch.setenv("VCOT_LIFT_API_KEY", ITS_OWN)
    monkeypatch.setenv("ANTHROPIC_API_KEY", USUAL)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"{server.url}/usual")
    assert ITS_OWN in str(headers_sent(server))
    assert ITS_OWN not in str(headers_sent(server, base_url=None))


def test_a_redirect_to_another_origin_carries_no_credentials(server, monkeypatch):
    moved = Response("", 307, {"location": f"{server.url}/v1/messages"})
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", f"X-Gateway: {USUAL}")
    with ModelServer(moved) as first:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", first.url)
        assert headers_sent(first, base_url=None, api_key=USUAL)["x-gateway"] == USUAL
    assert USUAL not in str(server.requests[0].headers)


def test_a_server_that_wants_a_key_is_answered_with_where_to_put_it(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", USUAL)
    with ModelServer(failure(401)) as server, pytest.raises(ServiceFailed, match="VCOT_LIFT_API_KEY"):
        headers_sent(server)
