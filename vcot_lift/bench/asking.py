"""Asking a model many questions, so that no answer is lost or paid for twice."""

from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from vcot_lift.cache import digest
from vcot_lift.dataset.batch import Progress
from vcot_lift.dataset.journal import JournalRow, earlier_rows, open_journal, read_rows, write_rows
from vcot_lift.errors import BadInput
from vcot_lift.model.batches import PROVISIONAL, Unconfirmed
from vcot_lift.model.client import Model
from vcot_lift.model.errors import ModelError, ServiceFailed, TooLarge, UnreadableReply
from vcot_lift.model.prompts import Prompt
from vcot_lift.model.settings import ModelSettings
from vcot_lift.model.usage import Usage
from vcot_lift.outputs import Folder
from vcot_lift.processes import stopping

_AT_ONCE = 8
_POLL_SECONDS = 30


class CompletionRow(JournalRow):
    """A row has the fields of the reply beside these, or else an `error`."""

    model: str
    error: str = ""
    max_tokens: int | None = None


A = TypeVar("A", bound=CompletionRow)
_Outcomes = Iterator[tuple[str, Any]]  # each question's key, with its reply or `ModelError`


@dataclass(frozen=True)
class Asked:
    questions: int
    reused: int
    unusable: int
    """Replies that were refused, cut off or unreadable. They count as wrong, and are not asked for again."""
    usage: Usage


def ask_all(
    folder: Folder,
    journal_name: str,
    row: type[A],
    prompts: Mapping[str, Prompt],
    wanted: Collection[str],
    schema: type[BaseModel],
    settings: ModelSettings,
    progress: Progress,
    batch: bool = False,
    jobs: int | None = None,
) -> Asked:
    """Add to a journal each `wanted` answer that it lacks, and any other that an earlier batch paid for."""
    if batch and settings.budget:
        raise BadInput("a batch cannot be held to a token budget: drop one of the two")
    path, batches, needed = folder.path / journal_name, folder.path / f".{journal_name}.batches", set(wanted)

    def key_of(name: str, max_tokens: int | None = None) -> str:
        return digest([name, prompts[name], settings.model, max_tokens or settings.max_tokens])

    def is_current(old: A) -> bool:
        if old.model != settings.model:
            raise BadInput(f"{path} holds the answers of {old.model}: choose another --output")
        # Another limit on its length could change only a reply that is unusable.
        return old.id not in needed or old.key == key_of(old.id, None if old.error else old.max_tokens)

    with open_journal(folder, journal_name, row, is_current) as journal, Model(settings) as model:
        names = {key_of(name): name for name in prompts}
        left = {key_of(name): prompts[name] for name in wanted if name not in journal}
        reused, failure = len(needed) - len(left), None

        def outcomes() -> _Outcomes:
            # A batch that an earlier run left is collected whether or not this one uses batches.
            yield from _collected(model, schema, batches, progress)
            if batch:
                _submit(model, schema, dict(left), batches)
                yield from _collected(model, schema, batches, progress)
            else:
                yield from _streamed(model, schema, dict(left), jobs or _AT_ONCE)

        for key, reply in outcomes():
            if isinstance(reply, ModelError) and not isinstance(reply, UnreadableReply | TooLarge):
                failure = failure or reply
            elif key in names and names[key] not in journal:
                fields: dict[str, Any] = (
                    {"error": str(reply)} if isinstance(reply, ModelError) else reply.model_dump()
                )
                fields |= {"model": settings.model, "max_tokens": settings.max_tokens}
                journal.add(row(id=names[key], key=key, **fields))
                left.pop(key, None)
                progress(f"{len(needed) - len(left):,} of {len(needed):,} answered")
        if left:
            failure = failure or ServiceFailed("the results of the batch lack some answers")
            raise type(failure)(f"{failure}. The same command will ask the {len(left):,} that are left")
    unusable = sum(bool(answer.error) for answer in read_rows(path, row) if answer.id in needed)
    return Asked(len(needed), reused, unusable, model.usage)


def _submit(model: Model, schema: type[BaseModel], prompts: Mapping[str, Prompt], batches: Path) -> None:
    """List each batch in a file from before it is sent, unless the service turns it away."""
    sent: list[JournalRow] = []
    try:
        for name in model.submit(prompts, schema):
            write_rows(batches, [*sent, JournalRow(id=name)])
            sent += [] if name.startswith(PROVISIONAL) else [JournalRow(id=name)]
    except ModelError as error:
        if not isinstance(error, Unconfirmed):
            write_rows(batches, sent)
        raise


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
    for batch in earlier_rows(batches, JournalRow):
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
