"""Asking a model many questions, so that no answer is lost or paid for twice."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from vcot_lift.cache import digest
from vcot_lift.dataset.batch import Progress
from vcot_lift.dataset.jsonl import Entry, open_journal, read_rows
from vcot_lift.errors import BadInput
from vcot_lift.model.client import Model
from vcot_lift.model.errors import ModelError, ServiceFailed, TooLarge, UnreadableReply
from vcot_lift.model.prompts import Prompt
from vcot_lift.model.settings import ModelSettings
from vcot_lift.model.usage import Usage
from vcot_lift.processes import stopping

_AT_ONCE = 8
_POLL_SECONDS = 30


class Answer(Entry):
    """A row has the fields of the reply beside these, or else an `error`."""

    model: str
    error: str = ""


A = TypeVar("A", bound=Answer)
_Outcomes = Iterator[tuple[str, Any]]  # each question's key, with its reply or `ModelError`


@dataclass(frozen=True)
class Asked:
    questions: int
    reused: int
    unusable: int
    """Replies that were refused, cut off or unreadable. They count as wrong, and are not asked for again."""
    usage: Usage


def ask_all(
    path: Path,
    row: type[A],
    prompts: Mapping[str, Prompt],
    schema: type[BaseModel],
    settings: ModelSettings,
    *,
    batch: bool = False,
    jobs: int | None = None,
    progress: Progress = lambda _: None,
) -> Asked:
    """Add to the journal at `path` a row for each of `prompts` that it lacks."""
    if batch and settings.budget:
        raise BadInput("a batch cannot be held to a token budget: drop one of the two")
    keys = {
        name: digest([name, prompt, settings.model, settings.max_tokens]) for name, prompt in prompts.items()
    }

    def is_current(old: A) -> bool:
        if old.model != settings.model:
            raise BadInput(f"{path} holds the answers of {old.model}: choose another --output")
        return keys.get(old.id, old.key) == old.key

    with open_journal(path, row, is_current) as journal, Model(settings) as model:
        open_names = {key: name for name, key in keys.items() if name not in journal}
        reused = len(keys) - len(open_names)

        def remaining() -> dict[str, Prompt]:
            return {key: prompts[name] for key, name in open_names.items()}

        failure = None
        batches = path.with_name(f".{path.name}.batches")
        # A batch that an earlier run left is collected whether or not this one uses batches.
        for key, reply in _outcomes(model, schema, remaining, batches, batch, jobs or _AT_ONCE, progress):
            if isinstance(reply, ModelError) and not isinstance(reply, UnreadableReply | TooLarge):
                failure = failure or reply
            elif name := open_names.pop(key, None):
                fields = {"error": str(reply)} if isinstance(reply, ModelError) else reply.model_dump()
                journal.add(row(id=name, key=key, model=settings.model, **fields))
                progress(f"{len(keys) - len(open_names):,} of {len(keys):,} answered")
        if failure and open_names:
            raise type(failure)(f"{failure}. The same command will ask the {len(open_names):,} that are left")
    unusable = sum(bool(answer.error) for answer in read_rows(path, row) if answer.id in keys)
    return Asked(len(keys), reused, unusable, model.usage)


def _outcomes(
    model: Model,
    schema: type[BaseModel],
    remaining: Callable[[], dict[str, Prompt]],
    batches: Path,
    batch: bool,
    jobs: int,
    progress: Progress,
) -> _Outcomes:
    yield from _collected(model, schema, batches, progress)
    if batch:
        with open_journal(batches, Entry, lambda _: True) as sent:
            for name in model.submit(remaining(), schema):
                sent.add(Entry(id=name))
        yield from _collected(model, schema, batches, progress)
    else:
        yield from _streamed(model, schema, remaining(), jobs)


def _streamed(model: Model, schema: type[BaseModel], prompts: Mapping[str, Prompt], jobs: int) -> _Outcomes:
    """After a failure of the service no more is asked, but the replies under way are still taken."""
    failures: list[ModelError] = []

    def ask(prompt: Prompt) -> BaseModel | ModelError:
        try:
            return failures[0] if failures else model.ask(prompt, schema)
        except (UnreadableReply, TooLarge) as error:
            return error
        except ModelError as error:
            failures.append(error)
            return error

    threads = ThreadPoolExecutor(jobs)
    try:
        asked = {threads.submit(ask, prompt): key for key, prompt in prompts.items()}
        yield from ((asked[future], future.result()) for future in as_completed(asked))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def _collected(model: Model, schema: type[BaseModel], batches: Path, progress: Progress) -> _Outcomes:
    """Wait for the batches listed in a file, and remove it once their answers have been taken."""
    for batch in read_rows(batches, Entry) if batches.exists() else ():
        progress(f"Waiting for the batch {batch.id}. It is safe to stop, and to run the command again later")
        try:
            while (answers := model.collect(batch.id, schema)) is None and not stopping.wait(_POLL_SECONDS):
                pass
        except ServiceFailed as error:
            raise ServiceFailed(f"{error}. To give up the batch {batch.id}, remove {batches}") from None
        if answers is None:
            raise ServiceFailed(f"interrupted while waiting for the batch {batch.id}")
        yield from answers.items()
    batches.unlink(missing_ok=True)
