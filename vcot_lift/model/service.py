"""One streamed exchange with the Messages API, retried, counted and kept clear of credentials."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import anthropic
from anthropic.types import MessageDeltaUsage, RawMessageStreamEvent
from anthropic.types import Usage as MessageUsage

from vcot_lift.errors import BadInput
from vcot_lift.model.credentials import BASE_URL_KEY, NO_KEY, connect, known_keys
from vcot_lift.model.errors import BudgetSpent, ModelError, ServiceFailed, TooLarge
from vcot_lift.model.prompt_cache import PromptCache
from vcot_lift.model.retries import BrokenStream, retrying
from vcot_lift.model.settings import ModelSettings
from vcot_lift.model.usage import Ledger, Usage
from vcot_lift.processes import stopping

Result = TypeVar("Result")

# Blanking a placeholder such as "x" would garble the text and protect nothing.
_SHORTEST_SECRET = 8
# Code has short tokens, so this errs towards too many.
_BYTES_PER_TOKEN = 2.5
# How Anthropic's service and llama.cpp word it. Neither has a status of its own for this.
_TOO_LARGE = re.compile(r"prompt is too long|exceed.{0,30}context|context.{0,30}exceed", re.IGNORECASE)
_TOKEN_FIELDS = {
    "input_tokens": "input_tokens",
    "cache_creation_input_tokens": "cache_write_tokens",
    "cache_read_input_tokens": "cache_read_tokens",
    "output_tokens": "output_tokens",
}


@dataclass
class Reply:
    """A reply, as far as it has arrived."""

    text: str = ""
    stop_reason: str | None = None
    tokens: dict[str, int] = field(default_factory=dict)

    def read(self, events: Iterable[RawMessageStreamEvent], begun: Callable[[], None]) -> None:
        for event in events:
            _check_not_stopping()
            if event.type == "message_start":
                begun()
                self.count(event.message.usage)
            elif event.type == "content_block_delta" and event.delta.type == "text_delta":
                self.text += event.delta.text
            elif event.type == "message_delta":
                self.stop_reason = event.delta.stop_reason
                self.count(event.usage)

    def count(self, usage: MessageUsage | MessageDeltaUsage) -> None:
        # Later figures are running totals, and leave out what they do not know.
        for theirs, ours in _TOKEN_FIELDS.items():
            if count := getattr(usage, theirs, None):
                self.tokens[ours] = int(count)


class Service:
    """A connection to the service. Threads may share it."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self.ledger = Ledger(settings.budget)
        if settings.base_url and not re.match(r"https?://[^/]", settings.base_url):
            raise BadInput("the base URL must start with http:// or https://")
        self._secrets = known_keys(settings)
        self._prompt_cache = PromptCache()
        try:
            self._client = connect(settings)
        except Exception as error:  # a broken profile, URL or proxy setting, each with its own class
            raise ServiceFailed(self.redact(f"cannot set up the model service: {error}")) from None
        self._secrets.add(self._client.base_url.password)
        self.address = str(self._client.base_url.copy_with(userinfo=b"", query=None))

    def send(self, request: dict[str, Any]) -> Reply:
        """The whole reply to `request`, which has every parameter but `max_tokens`."""
        return self.call(lambda _: self._attempt(request))

    def call(self, action: Callable[[anthropic.Anthropic], Result]) -> Result:
        """Use the SDK, with retries. Whatever goes wrong is a `ModelError`."""
        try:
            return retrying(self._settings)(lambda: self._authenticated(action))
        except (anthropic.AnthropicError, BrokenStream) as error:
            # The SDK's exception holds the request, and so the key.
            raise self._explain(error) from None

    def redact(self, text: str) -> str:
        """`text` without any key, which a server may have echoed or a source file may hold."""
        for secret in tuple(self._secrets):
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "[redacted]")
        return text

    def close(self) -> None:
        self._client.close()

    def _attempt(self, request: dict[str, Any]) -> Reply:
        reply = Reply()
        question = int(len(json.dumps(request)) / _BYTES_PER_TOKEN)
        with (
            self._prompt_cache.turn(request) as begun,
            self.ledger.hold(question, self._settings.max_tokens) as max_tokens,
        ):
            _check_not_stopping()
            try:
                with self._open(request, max_tokens) as events:
                    reply.read(events, begun)
            except (ValueError, AttributeError, TypeError) as error:
                raise BrokenStream("its reply was not a stream of Messages API events") from error
            finally:
                self.ledger.charge(Usage(requests=1, **reply.tokens))
        if reply.stop_reason is None:
            raise BrokenStream("its reply ended early, or was not a stream of Messages API events")
        if reply.stop_reason == "max_tokens" and max_tokens < self._settings.max_tokens:
            raise BudgetSpent(f"the budget of {self._settings.budget:,} tokens ran out during a reply")
        reply.text = self.redact(reply.text)
        return reply

    def _open(self, request: dict[str, Any], max_tokens: int) -> anthropic.Stream[RawMessageStreamEvent]:
        events = self._authenticated(
            lambda c: c.messages.create(**request, max_tokens=max_tokens, stream=True)
        )
        return cast("anthropic.Stream[RawMessageStreamEvent]", events)

    def _authenticated(self, action: Callable[[anthropic.Anthropic], Result]) -> Result:
        try:
            return action(self._client)
        except TypeError as error:
            if "authentication" not in str(error):
                raise
            raise ServiceFailed("no API key: set ANTHROPIC_API_KEY, or give --base-url") from None
        except UnicodeEncodeError:
            raise ServiceFailed("the API key holds a character that is not ASCII") from None

    def _explain(self, error: Exception) -> ModelError:
        if isinstance(error, anthropic.APIError):
            # A token from a profile is known only by its use.
            self._secrets.add(error.request.headers.get("authorization", "").rpartition(" ")[2])
        reason = str(error)
        if isinstance(error, anthropic.APIStatusError):
            said = " ".join(self.redact(error.api_message or error.message).split())[:300]
            if error.status_code == 413 or (error.status_code in (200, 400) and _TOO_LARGE.search(said)):
                return TooLarge(f"the question is too large for {self._settings.model}: {said}")
            reason = said if error.status_code == 200 else f"status {error.status_code}, {said}"
            if error.status_code in (401, 403) and self._client.api_key == NO_KEY:
                reason += f". It was sent no key: put its own in {BASE_URL_KEY}"
        elif isinstance(error, anthropic.APIConnectionError) and error.__cause__:
            reason = str(error.__cause__) or reason
        return ServiceFailed(self.redact(f"the model service at {self.address} failed: {reason}"))


def _check_not_stopping() -> None:
    if stopping.is_set():
        raise ServiceFailed("interrupted while asking the model")
