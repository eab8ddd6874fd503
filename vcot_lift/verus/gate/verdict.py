"""The whole gate: the token check, and only then Verus."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from vcot_lift.encoding.compiled import LOGS
from vcot_lift.verus.gate.programs import check_removal, check_tokens
from vcot_lift.verus.gate.refusal import Refusal
from vcot_lift.verus.gate.words import canonical
from vcot_lift.verus.lexer import SyntaxFault
from vcot_lift.verus.run import Crate, Run, run_verus
from vcot_lift.verus.syntax import Source
from vcot_lift.verus.toolchain import Verus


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


def check(
    verus: Verus,
    crate: Crate,
    edits: Sequence[Edit],
    *,
    checked_before: Collection[str],
    logs: Sequence[str] = (),
    timeout: float,
) -> Verdict:
    """Pass `edits` through the gate. `checked_before` is `Run.functions` for the crate without them."""
    for edit in edits:
        if refusal := edit.check_tokens():
            return Verdict(refusal, edit.path)
    run = run_verus(verus, crate, texts={edit.path: edit.text for edit in edits}, logs=logs, timeout=timeout)
    return check_run(crate, edits, run, checked_before)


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
    run = run_verus(verus, crate, texts={edit.path: edit.text for edit in edits}, logs=LOGS, timeout=timeout)
    return check_run(crate, (), run, ())


def check_run(crate: Crate, edits: Sequence[Edit], run: Run, checked_before: Collection[str]) -> Verdict:
    """The second half of the gate, for a caller that has checked the tokens and run Verus itself."""

    def refused(path: Path, line: int, reason: str) -> Verdict:
        return Verdict(Refusal(line, reason), path, run)

    if not run.verified:
        for error in run.errors:
            for span in error.primary_first:
                if (crate.folder / span.file).is_file() and not Path(span.file).is_absolute():
                    return refused(crate.folder / span.file, span.line, f"Verus reports: {error.message}")
        said = f"Verus reports: {run.errors[0].message}" if run.errors else "Verus was told not to verify"
        return refused(crate.root, 1, said)
    if lost := set(checked_before) - run.functions:
        return refused(crate.root, 1, f"Verus no longer checks `{min(lost)}`")
    # A new lemma that the user's flags skip is still relied on by its callers. Verus lists the
    # functions that `--verify-function` skips among those that it ran, so then we believe none.
    selective = any(arg.partition("=")[0] == "--verify-function" for arg in crate.args)
    checked = [] if selective else [_last_segment(name) for name in run.functions - set(checked_before)]
    for edit in edits:
        known = {function.name for function in edit.original.functions}
        for function in edit.candidate.functions:
            claims = any(clause.keyword in ("ensures", "decreases") for clause in function.clauses)
            if function.name in known or not claims:
                continue
            if canonical(function.name) not in checked:
                line = edit.candidate.line(function.nodes[0].start)
                return refused(edit.path, line, f"with these flags Verus may skip `{function.name}`")
            checked.remove(canonical(function.name))
    return Verdict(run=run)


def _last_segment(path: str) -> str:
    return canonical(path.rpartition("::")[2])
