"""The whole gate: the token check, only then Verus, and last a comparison of what it compiled."""

import os
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from vcot_lift.encoding.compiled import LOGS, read_functions
from vcot_lift.errors import BadInput
from vcot_lift.solve.process import Rejected
from vcot_lift.toolchain.find import Verus
from vcot_lift.toolchain.run import Crate, Run, run_verus
from vcot_lift.verus.gate.meaning import Change, Functions, changes, new_trust
from vcot_lift.verus.gate.programs import check_removal, check_tokens
from vcot_lift.verus.gate.refusal import Refusal
from vcot_lift.verus.gate.words import canonical
from vcot_lift.verus.syntax import Function, Source, Statement, walk
from vcot_lift.verus.syntax.lexer import SyntaxFault, leaves


@dataclass(frozen=True)
class Edit:
    """New text for one file of a crate. It need not even be well bracketed."""

    path: Path
    original: Source
    text: str

    @cached_property
    def candidate(self) -> Source:
        return Source(self.text)

    def check_tokens(self) -> Refusal | None:
        return self._refusal

    @cached_property
    def _refusal(self) -> Refusal | None:
        try:
            return check_tokens(self.original, self.candidate)
        except SyntaxFault as fault:
            return Refusal(fault.line, fault.reason)


@dataclass(frozen=True)
class Verdict:
    refusal: Refusal | None = None
    path: Path | None = None
    """The file that the refusal's line is in."""
    run: Run | None = None
    """None if the token check refused, since Verus is then never shown the text."""

    @property
    def passed(self) -> bool:
        return self.refusal is None


def check_edits(edits: Sequence[Edit]) -> Verdict:
    """The token check alone, which needs no Verus."""
    refused = (Verdict(refusal, edit.path) for edit in edits if (refusal := edit.check_tokens()))
    return next(refused, Verdict())


def check(
    verus: Verus,
    crate: Crate,
    edits: Sequence[Edit],
    *,
    original: Run | None = None,
    logs: Sequence[str] = (),
    timeout: float,
) -> Verdict:
    """Pass `edits` through the gate. `original` is the run without them, with `LOGS`, if it is at hand."""
    if not (verdict := check_edits(edits)).passed:
        return verdict
    if original is None:
        texts = {edit.path: edit.original.text for edit in edits}
        original = run_verus(verus, crate, texts=texts, logs=LOGS, timeout=timeout)
    return check_run(crate, edits, _run(verus, crate, edits, logs, timeout), original)


def check_trim(
    verus: Verus,
    crate: Crate,
    edits: Sequence[Edit],
    removed: Mapping[Path, Iterable[tuple[int, int]]],
    *,
    original: Run,
    timeout: float,
) -> Verdict:
    """Pass `edits` that take proof away through the gate. `original` is the run without them, with `LOGS`.

    `removed` has the spans that each edit cuts from its original, under the edit's path.
    """
    for edit in edits:
        if refusal := check_removal(edit.original, edit.candidate, removed[edit.path]):
            return Verdict(refusal, edit.path)
    run = _run(verus, crate, edits, (), timeout)

    def objections() -> Iterator[Change]:
        yield from _errors(crate, run)
        before = read_functions(original.compiled)
        for edit in edits:
            yield from _unseen(crate, edit.path, edit.candidate, edit.original, before)
        yield from changes(read_functions(run.compiled), before)

    return _verdict(crate, run, objections())


def check_run(crate: Crate, edits: Sequence[Edit], run: Run, original: Run) -> Verdict:
    """The rest of the gate, for a caller that has checked the tokens and made both runs, with `LOGS`."""

    def objections() -> Iterator[Change]:
        yield from _errors(crate, run)
        yield from _unchecked(crate, edits, run, original)
        if original.errors and not original.compiled:
            reason = (
                f"the original does not compile, so it has no meaning to keep: {original.errors[0].message}"
            )
            yield Change("", 1, reason)
        before, after = read_functions(original.compiled), read_functions(run.compiled)
        for edit in edits:
            yield from _unseen(crate, edit.path, edit.original, edit.candidate, after)
        yield from changes(before, after, {name for edit in edits for name in _restated(edit)})
        all_proved = not any(arg.startswith("--verify-") for arg in crate.args)
        yield from new_trust(before, after, was_verified=original.verified, all_proved=all_proved)

    return _verdict(crate, run, objections())


def _run(verus: Verus, crate: Crate, edits: Sequence[Edit], logs: Sequence[str], timeout: float) -> Run:
    texts = {edit.path: edit.text for edit in edits}
    return run_verus(verus, crate, texts=texts, logs=[*dict.fromkeys([*logs, *LOGS])], timeout=timeout)


def _verdict(crate: Crate, run: Run, objections: Iterator[Change]) -> Verdict:
    try:
        first = next(objections, None)
    except (BadInput, Rejected) as error:
        first = Change("", 1, f"what Verus compiled cannot be compared: {error}")
    if first is None:
        return Verdict(run=run)
    return Verdict(
        Refusal(first.line, first.reason), crate.folder / first.file if first.file else crate.root, run
    )


def _errors(crate: Crate, run: Run) -> Iterator[Change]:
    if not run.verified:
        for error in run.errors:
            for span in error.primary_first:
                if (crate.folder / span.file).is_file() and not Path(span.file).is_absolute():
                    yield Change(span.file, span.line, f"Verus reports: {error.message}")
        yield Change(
            "", 1, f"Verus reports: {run.errors[0].message}" if run.errors else "Verus was told not to verify"
        )


def _unchecked(crate: Crate, edits: Sequence[Edit], run: Run, original: Run) -> Iterator[Change]:
    if lost := original.functions - run.functions:
        yield Change("", 1, f"Verus no longer checks `{min(lost)}`")
    # A new lemma that the user's flags skip is still relied on by its callers. Verus lists the
    # functions that `--verify-function` skips among those that it ran, so then we believe none.
    selective = any(arg.partition("=")[0] == "--verify-function" for arg in crate.args)
    checked = [] if selective else [_last_segment(name) for name in run.functions - original.functions]
    for edit in edits:
        known = {function.name for function in edit.original.functions}
        for function in edit.candidate.functions:
            claims = any(clause.keyword in ("ensures", "decreases") for clause in function.clauses)
            if function.name in known or not claims:
                continue
            if canonical(function.name) in checked:
                checked.remove(canonical(function.name))
            else:
                line = edit.candidate.line(function.nodes[0].start)
                file = os.path.relpath(edit.path, crate.folder)
                yield Change(file, line, f"with these flags Verus may skip `{function.name}`")


def _unseen(crate: Crate, path: Path, less: Source, more: Source, compiled: Functions) -> Iterator[Change]:
    """The proof that only `more` has, where Verus did not compile it. Another build would believe it."""
    files = {
        file
        for file in {f.file for f in compiled.values()}
        if (crate.folder / file).resolve() == path.resolve()
    }
    seen = sorted(more.offset(*start) for f in compiled.values() if f.file in files for start in f.starts)
    unseen = [p for p in _switchable(more) if bisect_left(seen, p.start) == bisect_left(seen, p.end)]
    known = set(map(_spelling, _switchable(less))) if unseen else set()
    for part in unseen:
        if _spelling(part) not in known:
            reason = "Verus does not compile this with these flags, so its proof may not change"
            yield Change(os.path.relpath(path, crate.folder), more.line(part.nodes[0].start), reason)


def _switchable(source: Source) -> Iterator[Function | Statement]:
    """What a `cfg` can leave out."""
    for function in source.functions:
        yield function
        if "cfg" in source.text[function.start : function.end] and function.body:
            yield from (statement for statement in walk(function.body) if statement.kind != "empty")


def _spelling(part: Function | Statement) -> tuple[str, ...]:
    return tuple(token.text for token in leaves(part.nodes))


def _restated(edit: Edit) -> set[str]:
    """The lemmas that gain a contract in plain sight, which only a benchmark's token check allows."""
    before, after = (
        {f.name for f in source.functions if f.clauses} for source in (edit.original, edit.candidate)
    )
    return after - before


def _last_segment(path: str) -> str:
    return canonical(path.rpartition("::")[2])
