"""Which server gets which credentials.

The SDK finds a key, a token, a profile and extra headers in the environment and on disk. They were set up
for the server that it finds there too: `ANTHROPIC_BASE_URL`, the profile's, or Anthropic's.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

import anthropic

from vcot_lift.model.settings import ModelSettings

if TYPE_CHECKING:
    from httpx2 import Request

BASE_URL_KEY = "VCOT_LIFT_API_KEY"
"""The variable that holds the key of the server at `base_url`."""
NO_KEY = "none"
"""Local servers want no key, but the SDK sends nothing without one."""

_ANTHROPIC = "https://api.anthropic.com"
_PLAIN_HEADERS = {"host", "accept", "content-type", "content-length", "anthropic-version"}


def known_keys(settings: ModelSettings) -> set[str]:
    """Every key that was given, whether or not it is sent."""
    variables = (BASE_URL_KEY, "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    return {key.strip() for key in (settings.api_key, *map(os.environ.get, variables)) if key}


def connect(settings: ModelSettings) -> anthropic.Anthropic:
    """A client that sends its server only what was given for that server, and any other server nothing."""
    if not (url := settings.base_url):
        return _client(settings.api_key, None)
    key = settings.api_key or os.environ.get(BASE_URL_KEY) or None
    if _same(url, os.environ.get("ANTHROPIC_BASE_URL") or _ANTHROPIC):
        usual = _client(key, None)
        if _same(url, str(usual.base_url)):  # A profile may name a server of its own.
            usual.api_key = usual.api_key if usual.auth_headers or usual.credentials else NO_KEY
            return usual
        usual.close()
    # Given a key, the SDK looks for no other credential. But it has no option not to read the headers.
    client = _client(key or NO_KEY, url)
    client._custom_headers = {}
    return client


def _same(url: str, other: str) -> bool:
    # Not by origin alone: a gateway's paths may lead to different providers.
    return url.rstrip("/") == other.rstrip("/")


def _client(key: str | None, url: str | None) -> anthropic.Anthropic:
    def strip_if_elsewhere(request: Request) -> None:
        """A redirect keeps custom headers, and a batch's `results_url` is sent the key too."""
        if request.url.origin != client.base_url.origin:
            for name in request.headers.keys() - _PLAIN_HEADERS:
                del request.headers[name]

    http = anthropic.DefaultHttpxClient(event_hooks={"request": [strip_if_elsewhere]})
    client = anthropic.Anthropic(
        api_key=key, base_url=url, http_client=http, max_retries=0, open_telemetry=False
    )
    return client
