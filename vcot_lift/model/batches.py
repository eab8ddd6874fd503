"""Asking many questions through the Batches API, which is slower and costs half as much.

The API cannot tell a repeated `create` from a new one. So a batch has a provisional id before it is sent,
and if the service's answer is lost, that id finds the batch in the account's list.
"""

import json
import time
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any

import anthropic
import httpx2
from anthropic.types.messages import MessageBatch, MessageBatchResult

from vcot_lift.model.errors import ModelError, ServiceFailed, UnreadableReply
from vcot_lift.model.retries import BrokenStream
from vcot_lift.model.service import Reply, Service
from vcot_lift.model.usage import Usage

PROVISIONAL = "unconfirmed-"

# The service takes 100,000 requests or 256 MB in one batch.
_MOST_REQUESTS = 100_000
_MOST_BYTES = 200_000_000
_CLOCK_ERROR_SECONDS = 900
_FAULTS_OF_THE_REQUEST = ("invalid_request_error", "request_too_large")
_GARBLED = (ValueError, AttributeError, TypeError, httpx2.HTTPError)


class Unconfirmed(ServiceFailed):
    """The service may have created the batch, and did not say so."""


def submit(service: Service, requests: Iterable[tuple[str, dict[str, Any]]]) -> Iterator[str]:
    """Send requests by their ids. Yield each batch's provisional id and then, once it exists, its own."""
    batch: list[Any] = []
    size = 0
    for name, request in requests:
        length = len(json.dumps(request))
        if batch and (len(batch) == _MOST_REQUESTS or size + length > _MOST_BYTES):
            yield from _created(service, batch)
            batch, size = [], 0
        batch.append({"custom_id": name, "params": request})
        size += length
    if batch:
        yield from _created(service, batch)


def has_ended(service: Service, batch: str) -> bool:
    return all(found.processing_status == "ended" for found in _look_up(service, batch).values())


def replies(service: Service, batch: str) -> dict[str, Reply | ModelError]:
    """What became of each request of a batch that has ended."""

    def read(client: anthropic.Anthropic) -> dict[str, Reply | ModelError]:
        try:
            rows = [row for name in found for row in client.messages.batches.results(name)]
            if len(rows) < sum(map(_size, found.values())):
                raise BrokenStream("the results of the batch were cut short")
            return {row.custom_id: _reply(service, row.result) for row in rows}
        except _GARBLED as error:
            raise BrokenStream("the results of the batch were cut short or garbled") from error

    found = _look_up(service, batch)
    return service.call(read)


def _created(service: Service, requests: list[Any]) -> Iterator[str]:
    def create(client: anthropic.Anthropic) -> str:
        try:
            if name := client.messages.batches.create(requests=requests).id:
                return name
        except anthropic.APIStatusError as error:
            if error.status_code == 529 or (error.status_code < 500 and error.status_code not in (408, 409)):
                raise  # It was turned away, so it is safe to try again.
        except (anthropic.APIConnectionError, json.JSONDecodeError, AttributeError):
            pass
        raise Unconfirmed(
            f"the model service at {service.address} did not confirm the batch."
            " The same command will look for it there before it sends it again"
        )

    yield f"{PROVISIONAL}{int(time.time())}-{len(requests)}"
    yield service.call(create)


def _look_up(service: Service, batch: str) -> dict[str, MessageBatch]:
    """A provisional id may fit a stranger's batch too. That does no harm, as its requests have other ids."""
    if not batch.startswith(PROVISIONAL):
        return {batch: service.call(lambda client: client.messages.batches.retrieve(batch))}
    sent, size = map(int, batch.removeprefix(PROVISIONAL).split("-"))

    def recent(client: anthropic.Anthropic) -> list[MessageBatch]:
        newest_first = client.messages.batches.list()
        return list(takewhile(lambda b: b.created_at.timestamp() > sent - _CLOCK_ERROR_SECONDS, newest_first))

    return {found.id: found for found in service.call(recent) if _size(found) == size}


def _size(batch: MessageBatch) -> int:
    return sum(filter(None, dict(batch.request_counts or {}).values()))


def _reply(service: Service, result: MessageBatchResult) -> Reply | ModelError:
    if result.type == "errored" and result.error.error.type in _FAULTS_OF_THE_REQUEST:
        return UnreadableReply(service.redact(f"the service refused it: {result.error.error.message}"))
    if result.type != "succeeded":
        reason = result.error.error.message if result.type == "errored" else f"it was {result.type}"
        return ServiceFailed(service.redact(f"the batch did not answer: {reason}"))
    text = "".join(block.text for block in result.message.content if block.type == "text")
    reply = Reply(service.redact(text), result.message.stop_reason)
    reply.count(result.message.usage)
    service.ledger.charge(Usage(requests=1, **reply.tokens))
    return reply
