"""Asking a model a question and getting back an instance of a schema."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict
from typing import Any, Self, TypeVar

import anthropic
from pydantic import BaseModel, ValidationError

from vcot_lift.cache import Cached
from vcot_lift.model import batches
from vcot_lift.model.errors import ModelError, TooLarge, UnreadableReply
from vcot_lift.model.prompts import Prompt
from vcot_lift.model.records import Transcript
from vcot_lift.model.service import Reply, Service
from vcot_lift.model.settings import ModelSettings
from vcot_lift.model.usage import Usage

Schema = TypeVar("Schema", bound=BaseModel)

_FENCED = re.compile(r"^```(?:json)?\s*\n(\{.*?\})\s*\n```", re.DOTALL | re.MULTILINE)
_WHY_STOPPED = {
    "max_tokens": "the model's reply was cut off at its length limit",
    "refusal": "the model declined to answer",
}


class Model:
    """A model behind the Messages API. Threads may share it, and then share its budget."""

    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        self._transcript = Transcript(settings.transcript) if settings.transcript else None
        self._service = Service(settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._service.close()

    @property
    def usage(self) -> Usage:
        """What all questions so far have used."""
        return self._service.ledger.usage

    def ask(self, prompt: Prompt, schema: type[Schema]) -> Schema:
        """The model's answer, or a `ModelError`.

        The service closes every object of a schema, so use lists of records, never `dict` fields.
        """
        request = _request(self.settings.model, prompt, schema)
        cached = Cached("replies-v1", [self._service.address, request]) if self.settings.cache else None
        if cached and (text := cached.read()):
            with suppress(UnreadableReply):
                answer = _parse(text, schema)
                self._service.ledger.charge(Usage(cached_replies=1))
                self._record(prompt, Reply(text), cached=True)
                return answer
        reply = Reply()
        try:
            reply = self._service.send(request)
            answer = _parse(_complete_text(reply), schema)
        except ModelError as error:
            self._record(prompt, reply, error=str(error))
            raise
        if cached:
            cached.write(reply.text)
        self._record(prompt, reply)
        return answer

    def submit(self, prompts: Mapping[str, Prompt], schema: type[Schema]) -> Iterator[str]:
        """Put questions, by their ids, into batches, and yield the id of each. No budget limits these."""
        limit = {"max_tokens": self.settings.max_tokens}
        requests = ((name, _request(self.settings.model, p, schema) | limit) for name, p in prompts.items())
        return batches.submit(self._service, requests)

    def collect(self, batch: str, schema: type[Schema]) -> dict[str, Schema | ModelError] | None:
        """The answers of a batch by their ids, or None until it has ended."""
        if not batches.has_ended(self._service, batch):
            return None
        answers: dict[str, Schema | ModelError] = {}
        for name, reply in batches.replies(self._service, batch).items():
            try:
                answers[name] = _parse(_complete_text(reply), schema) if isinstance(reply, Reply) else reply
            except ModelError as error:
                answers[name] = error
        return answers

    def _record(
        self, prompt: Prompt, reply: Reply, *, cached: bool = False, error: str | None = None
    ) -> None:
        if self._transcript:
            parts = {part: self._service.redact(text) for part, text in asdict(prompt).items()}
            self._transcript.add(
                model=self.settings.model, prompt=parts, reply=asdict(reply), cached=cached, error=error
            )


def _request(model: str, prompt: Prompt, schema: type[BaseModel]) -> dict[str, Any]:
    # Local servers ignore `output_config`, so the schema is spelt out as well.
    task = (
        f"{prompt.task}\n\nReply with one JSON object that follows this schema, and nothing else.\n"
        + json.dumps(schema.model_json_schema())
    )
    content = [*_cacheable(prompt.context), {"type": "text", "text": task}]
    return {
        "model": model,
        **({"system": _cacheable(prompt.system)} if prompt.system else {}),
        "messages": [{"role": "user", "content": content}],
        "output_config": {"format": {"type": "json_schema", "schema": anthropic.transform_schema(schema)}},
    }


def _cacheable(text: str) -> list[dict[str, object]]:
    return [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}] if text else []


def _complete_text(reply: Reply) -> str:
    if reply.stop_reason == "end_turn":
        return reply.text
    if reply.stop_reason == "model_context_window_exceeded":
        raise TooLarge("the question and its reply together are too large for the model's context")
    raise UnreadableReply(_WHY_STOPPED.get(str(reply.stop_reason), f"the model stopped: {reply.stop_reason}"))


def _parse(text: str, schema: type[Schema]) -> Schema:
    # A model that no schema constrains tends to put its answer in a last code block.
    *_, answer = text, *_FENCED.findall(text)
    try:
        return schema.model_validate_json(answer)
    except ValidationError as error:
        first = error.errors()[0]
        fault = ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
        raise UnreadableReply(f"the model's reply does not follow the schema: {fault}") from None
