"""Asking many questions through the Batches API, which is slower and costs half as much."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from anthropic.types.messages import MessageBatchResult

from vcot_lift.model.errors import ModelError, ServiceFailed
from vcot_lift.model.service import Reply, Service
from vcot_lift.model.usage import Usage

# The service takes 100,000 requests or 256 MB in one batch.
_MOST_REQUESTS = 100_000
_MOST_BYTES = 200_000_000


def submit(service: Service, requests: Iterable[tuple[str, dict[str, Any]]]) -> Iterator[str]:
    """Send requests by their ids, and yield the id of each batch as soon as it exists."""
    batch: list[Any] = []
    size = 0

    def create() -> str:
        return service.call(lambda client: client.messages.batches.create(requests=batch).id)

    for name, request in requests:
        length = len(json.dumps(request))
        if batch and (len(batch) == _MOST_REQUESTS or size + length > _MOST_BYTES):
            yield create()
            batch, size = [], 0
        batch.append({"custom_id": name, "params": request})
        size += length
    if batch:
        yield create()


def has_ended(service: Service, batch: str) -> bool:
    return service.call(lambda client: client.messages.batches.retrieve(batch).processing_status == "ended")


def replies(service: Service, batch: str) -> dict[str, Reply | ModelError]:
    """What became of each request of a batch that has ended."""
    rows = service.call(lambda client: list(client.messages.batches.results(batch)))
    return {row.custom_id: _reply(service, row.result) for row in rows}


def _reply(service: Service, result: MessageBatchResult) -> Reply | ModelError:
    if result.type != "succeeded":
        reason = result.error.error.message if result.type == "errored" else f"it was {result.type}"
        return ServiceFailed(service.redact(f"the batch did not answer: {reason}"))
    text = "".join(block.text for block in result.message.content if block.type == "text")
    reply = Reply(service.redact(text), result.message.stop_reason)
    reply.count(result.message.usage)
    service.ledger.charge(Usage(requests=1, **reply.tokens))
    return reply
