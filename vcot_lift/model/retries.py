"""Which failures of the service are worth another attempt, and how long to wait for it."""

import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

import anthropic
import tenacity

from vcot_lift.model.settings import ModelSettings
from vcot_lift.processes import stopping

_PASSING_STATUSES = (408, 409, 429)
_PASSING_STREAM_ERRORS = ("overloaded_error", "api_error", "rate_limit_error", "timeout_error")
_SPEND_LIMITS = (anthropic.EnforcedSpendLimitReachedError, anthropic.ContractSpendLimitReachedError)
_BACKOFF = tenacity.wait_exponential() + tenacity.wait_random(0, 1)


class BrokenStream(Exception):
    """A reply that ended early or was not made of the API's events. The SDK lets both through."""


def retrying(settings: ModelSettings) -> tenacity.Retrying:
    """Calls a function until it succeeds, fails for good or has used its attempts."""

    def wait(state: tenacity.RetryCallState) -> float:
        asked = _wait_asked_for(state.outcome.exception() if state.outcome else None)
        return min(_BACKOFF(state) if asked is None else asked, settings.longest_wait)

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(_may_pass),
        stop=tenacity.stop_after_attempt(settings.attempts),
        wait=wait,
        sleep=tenacity.sleep_using_event(stopping),
        reraise=True,
    )


def _may_pass(error: BaseException) -> bool:
    if not isinstance(error, anthropic.APIStatusError):
        return isinstance(error, anthropic.APIConnectionError | anthropic.RetryableError | BrokenStream)
    if isinstance(error, _SPEND_LIMITS):
        return False
    if error.status_code == 200:  # An error event in mid-stream keeps the stream's status.
        return error.type in _PASSING_STREAM_ERRORS
    if (advice := error.response.headers.get("x-should-retry")) in ("true", "false"):
        return bool(advice == "true")
    return error.status_code in _PASSING_STATUSES or error.status_code >= 500


def _wait_asked_for(error: BaseException | None) -> float | None:
    if not isinstance(error, anthropic.APIStatusError):
        return None
    headers = error.response.headers
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
