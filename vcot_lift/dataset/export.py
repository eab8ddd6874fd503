"""Training examples from a dataset, in the forms that fine-tuning tools read."""

import hashlib
import json
import random
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from os import PathLike
from os.path import commonprefix
from pathlib import Path
from typing import IO, Any

from vcot_lift.cache import digest
from vcot_lift.dataset.batch import Progress
from vcot_lift.dataset.choices import Form
from vcot_lift.dataset.inputs import VerusSettings
from vcot_lift.dataset.records import Record, records_file, verified_lifts
from vcot_lift.dataset.workers import JobFailure, open_pool
from vcot_lift.edit.removal import without
from vcot_lift.errors import BadInput, ToolFailure
from vcot_lift.files import mode_of
from vcot_lift.outputs import Folder
from vcot_lift.toolchain.run import TimedOut
from vcot_lift.verus.syntax import Source, Span
from vcot_lift.verus.syntax.hints import hints
from vcot_lift.verus.syntax.lexer import tokenize

FORMAT = 1
SPLITS = ("train", "validation", "test")

Example = dict[str, Any]

_LIFT = "Write out the reasoning that verifies this Verus program, as proof steps. Change nothing else."
_NEXT = "Here is a Verus program, then its proof as written out so far. Write the next proof step."
_REPAIR = "Verus rejects this program. Repair its proof, and change nothing else."
_BREAKS_TRIED = 4  # each costs a run of Verus


def export_dataset(
    dataset: str | PathLike[str],
    output: str | PathLike[str],
    form: Form | str = Form.PAIRS,
    *,
    validation: float = 0.1,
    test: float = 0.1,
    seed: int = 0,
    jobs: int | None = None,
    verus: Path | None = None,
    timeout: float | None = None,
    progress: Progress = lambda _: None,
) -> dict[str, int]:
    """Write `train.jsonl`, `validation.jsonl` and `test.jsonl` into `output`, and count their examples."""
    if not (validation >= 0 and test >= 0 and validation + test <= 1):
        raise BadInput("--validation and --test are shares of the data, so together they are from 0 to 1")
    lifts, counts = verified_lifts(Path(dataset)), Counter[str]()
    folder = Folder(Path(output), mode_of([records_file(Path(dataset))]))
    _adopt_earlier(folder, Path(dataset))
    if Form(form) is Form.REPAIR:
        made = _all_repairs(lifts, seed, jobs, verus, timeout)
    else:
        made = ((record, _WRITERS[Form(form)](record, lift)) for record, lift in lifts)
    with ExitStack() as stack:
        drafts: dict[str, IO[bytes]] = {s: stack.enter_context(tempfile.TemporaryFile()) for s in SPLITS}
        for record, examples in made:
            group = group_of(record.source)
            draw = random.Random(f"{seed} {group}").random()
            split = "test" if draw < test else "validation" if draw < test + validation else "train"
            for line in _rows(record, group, examples):
                drafts[split].write(line)
                counts[split] += 1
            progress(f"{counts.total():,} examples")
        for draft in drafts.values():
            draft.seek(0)
        # `datasets` refuses an empty file.
        folder.update({f"{split}.jsonl": drafts[split] if counts[split] else None for split in SPLITS})
    return {split: counts[split] for split in SPLITS}


def _rows(record: Record, group: str, examples: Iterable[Example]) -> Iterator[bytes]:
    origin = {"format": FORMAT, "id": record.id, "group": group, "model_written": record.model_written}
    return (json.dumps(origin | example).encode() + b"\n" for example in examples)


def _adopt_earlier(folder: Folder, dataset: Path) -> None:
    """An export without a ledger is ours if its files together hold just the dataset's rows in some form."""

    def checksum(rows: Iterable[bytes]) -> int:
        return sum(int.from_bytes(hashlib.sha256(row).digest()) for row in rows)

    names = [n for split in SPLITS if (n := f"{split}.jsonl") not in folder and (folder.path / n).is_file()]
    with ExitStack() as stack:
        found = sum(checksum(stack.enter_context((folder.path / name).open("rb"))) for name in names)
    for write in _WRITERS.values() if found else ():
        rows = (_rows(r, group_of(r.source), write(r, lift)) for r, lift in verified_lifts(dataset))
        for name in names if sum(map(checksum, rows)) == found else ():
            folder.adopt(name)


def group_of(program: str) -> str:
    """The same for programs that differ only in names, comments, strings and layout."""
    # Blanking names, unlike numbering them, also withstands a renaming in one function alone.
    tokens = (token for token in tokenize(program) if token.text != ",")
    return digest([[t.kind if t.kind in ("name", "lifetime", "string") else t.text for t in tokens]])[:16]


def _pairs(record: Record, lift: str) -> Iterator[Example]:
    if record.steps:
        yield {"prompt": f"{_LIFT}\n\n{_fenced(record.source)}", "completion": _fenced(lift)}


def _chats(record: Record, lift: str) -> Iterator[Example]:
    for pair in _pairs(record, lift):
        turns = (("user", pair["prompt"]), ("assistant", pair["completion"]))
        yield {"messages": [{"role": role, "content": content} for role, content in turns]}


def _next_steps(record: Record, lift: str) -> Iterator[Example]:
    """One example for each step that is not inside another."""
    source, written = Source(lift), 0
    # A step may call a new lemma, so show all from the first function that changed.
    first = source.function_at(len(commonprefix([record.source, lift])))  # noqa: RUF071 (these are texts, not paths)
    opening = first.start if first else 0
    for step in sorted(record.steps, key=lambda step: step.line):
        start, end = _extent(source, step.line, step.text)
        if start >= written:
            so_far = lift[opening:start].rstrip()
            prompt = f"{_NEXT}\n\n{_fenced(record.source)}\n\n{_fenced(so_far)}"
            yield {"prompt": prompt, "completion": lift[start:end], "kind": step.kind, "author": step.author}
            written = end


def _extent(source: Source, line: int, header: str) -> Span:
    """The whole of the step that begins on `line`: a statement, a lemma, or else just its `header`."""
    margin = source.offset(line, 1)
    start = margin + len(source.text[margin:]) - len(source.text[margin:].lstrip(" \t"))
    block = source.block_at(start)
    whole = block.statement_at(start) if block else source.function_at(start)
    return Span(start, whole.end if whole and whole.start == start else start + len(header))


_WRITERS = {Form.PAIRS: _pairs, Form.CHAT: _chats, Form.NEXT_STEP: _next_steps}


@dataclass(frozen=True)
class _Breaking:
    record: Record
    lift: str
    verifier: VerusSettings
    seed: int


def _all_repairs(
    lifts: Iterable[tuple[Record, str]],
    seed: int,
    jobs: int | None,
    verus: Path | None,
    timeout: float | None,
) -> Iterator[tuple[Record, Iterable[Example]]]:
    plain = VerusSettings.of(verus, (), timeout)
    work = (_Breaking(r, lift, VerusSettings.of(verus, r.verus_args, timeout), seed) for r, lift in lifts)
    with open_pool(jobs) as pool:
        plain.versions(pool)
        for job, examples in pool.map(_repairs, work, plain.timeout * _BREAKS_TRIED, in_order=True):
            if isinstance(examples, JobFailure):
                raise ToolFailure(f"cannot make repairs of {job.record.id}: {examples.error}")
            yield job.record, examples


def _repairs(job: _Breaking) -> list[Example]:
    """Take out one of the author's hints, and see what Verus says. It would not miss one of our steps."""
    source, examples = Source(job.lift), []
    authors = [hint for hint in hints(source) if job.lift[slice(*hint.span)] in job.record.source]
    random.Random(f"{job.seed} {job.record.source_sha256}").shuffle(authors)
    for hint in authors[:_BREAKS_TRIED]:
        broken = without(source, [hint])
        try:
            errors = job.verifier.run(job.record.id, broken).errors
        except TimedOut:  # Without its hint a proof may never end, and then there is no diagnostic.
            continue
        if diagnostics := "".join(error.rendered for error in errors).rstrip():
            prompt = f"{_REPAIR}\n\n{_fenced(broken)}\n\n{_fenced(diagnostics, 'text')}"
            parts = {"broken": broken, "diagnostics": diagnostics, "fixed": job.lift}
            examples.append({"prompt": prompt, "completion": _fenced(job.lift), **parts})
    return examples


def _fenced(text: str, language: str = "rust") -> str:
    """A Markdown code block that nothing in `text` can close."""
    fence = "`" * max([2, *map(len, re.findall("`+", text))]) + "`"
    body = text.removeprefix("\ufeff").replace("\r\n", "\n").rstrip("\n")
    return f"{fence}{language}\n{body}\n{fence}"
