"""Try out pieces in place of the mechanical lift's: the gate first, then what their steps cover."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from vcot_lift.chain.facts import Fact
from vcot_lift.errors import ToolFailure
from vcot_lift.proof.prover import Prover
from vcot_lift.stages.cover import Coverage, Edition, by_function, cover_by_function, unstated
from vcot_lift.stages.draft import Draft
from vcot_lift.stages.pieces import AddedStep, Lifted, Piece, Target, compose
from vcot_lift.stages.request import Request
from vcot_lift.stages.verdicts import fact_ids
from vcot_lift.verus import gate
from vcot_lift.verus.capture import LOGS, rerun_seconds
from vcot_lift.verus.run import Run
from vcot_lift.verus.syntax import Source
from vcot_lift.verus.toolchain import Verus

Pieces = Mapping[Target, Piece]


@dataclass(frozen=True)
class Fault:
    """Why the gate refused. Without `targets`, it cannot be laid at any function's door."""

    reason: str
    targets: tuple[Target, ...] = ()
    line: str = ""  # the text of the line that it points at
    rendered: str = ""  # in Verus's own words

    def __str__(self) -> str:
        return f"{self.reason}, at `{self.line}`" if self.line else self.reason


@dataclass(frozen=True)
class Candidate:
    """A program that passed the gate: the mechanical lift, with `pieces` in place of some functions."""

    pieces: Pieces
    files: dict[str, Lifted] = field(repr=False)
    coverage: dict[Target, Coverage] = field(repr=False)
    added: dict[Target, list[AddedStep]] = field(repr=False)

    @property
    def total(self) -> Coverage:
        return Coverage.total(self.coverage.values())

    def steps(self, targets: Sequence[Target]) -> list[AddedStep]:
        found = (step for target in targets for step in self.added[target])
        return list({(step.file, step.hint.span): step for step in found}.values())  # lemmas may be shared


class Workshop:
    def __init__(
        self, draft: Draft, request: Request, verus: Verus, original: Run, confirmed: Run | None, z3: Path
    ) -> None:
        """`confirmed` is a run that accepted the draft and kept its logs."""
        self._confirmed = confirmed
        self.draft, self.request = draft, request
        self._verus, self._original, self._z3 = verus, original, z3
        self._seconds = rerun_seconds(request.timeout, original.seconds)
        self._tried: dict[object, Candidate | list[Fault]] = {}

    @cached_property
    def ids(self) -> dict[Fact, int]:
        return fact_ids(self.draft.chains)

    @cached_property
    def targets(self) -> list[Target]:
        program = self.draft.program
        return [
            Target(path, found[0], program.source(found[0]), found[1], chains)
            for path, chains in by_function(self.draft.chains).items()
            if any(map(unstated, chains)) and (found := program.function(chains[0].obligation.query))
        ]

    @cached_property
    def mechanical(self) -> dict[str, Lifted]:
        """Each file that has steps or could have."""
        texts = {target.file: target.source.text for target in self.targets}
        texts |= {file: edited.text for file, edited in self.draft.files.items()}
        return {file: Lifted(self.draft.program.source(file), Source(text)) for file, text in texts.items()}

    def mechanical_coverage(self) -> Coverage | None:
        """None if Verus or Z3 failed to measure it."""
        if not self.draft.files:
            return Coverage(
                {}, [fact for chain in self.draft.chains for fact in unstated(chain)], self.draft.chains
            )
        outcome = self.trial({}, self.targets)
        return outcome.total if isinstance(outcome, Candidate) else None

    def mechanical_piece(self, target: Target) -> Piece:
        return self.mechanical[target.file].piece(target.function)

    def trial(self, pieces: Pieces, measured: Sequence[Target]) -> Candidate | list[Fault]:
        """The program with these pieces, and its coverage of the `measured` functions, if it passes."""
        key = frozenset(pieces.items()), tuple(measured)
        if key not in self._tried:
            self._tried[key] = self._contained(pieces, measured)
        return self._tried[key]

    def _edit(self, file: str, pieces: Pieces) -> gate.Edit:
        base, own = (
            self.mechanical[file],
            {t.function: piece for t, piece in pieces.items() if t.file == file},
        )
        text = compose(base.original, {f: base.piece(f) for f in base.versions} | own) if own else None
        return gate.Edit(self.draft.program.folder / file, base.original, text or base.source.text)

    def _refusals(self, pieces: Pieces) -> Iterator[Fault]:
        """The token check stops at its first objection, so each piece is shown to it alone."""
        for target, piece in pieces.items():
            text = compose(target.source, {target.function: piece})
            if refusal := gate.Edit(Path(target.file), target.source, text).check_tokens():
                yield Fault(refusal.reason, (target,), _line(text, refusal.line))

    def _contained(self, pieces: Pieces, measured: Sequence[Target]) -> Candidate | list[Fault]:
        """Text that we did not write can hang Verus or outrun our readers. That must not cost the lift."""
        try:
            return list(self._refusals(pieces)) or self._verify(pieces, measured)
        except ToolFailure as failure:
            return [Fault(str(failure))]
        except Exception as error:
            return [Fault(f"not understood ({type(error).__name__}: {error})")]

    def _verify(self, pieces: Pieces, measured: Sequence[Target]) -> Candidate | list[Fault]:
        edits = {file: self._edit(file, pieces) for file in self.mechanical}
        if self._confirmed and not pieces:
            verdict = gate.Verdict(run=self._confirmed)
        else:
            verdict = gate.check(
                self._verus,
                self.request.crate,
                list(edits.values()),
                original=self._original,
                logs=LOGS,
                timeout=self._seconds,
            )
        if verdict.run is None:
            return [Fault(str(verdict.refusal))]
        files = {file: Lifted(edit.original, edit.candidate) for file, edit in edits.items()}
        if verdict.refusal:
            line, reason = verdict.refusal.line, verdict.refusal.reason
            places = [
                (file, line, len(edit.text.split("\n")[line - 1].rstrip()))
                for file, edit in edits.items()
                if edit.path == verdict.path
            ]
            return list(_errors(verdict.run, files, pieces)) or [_fault(reason, places, files, pieces)]
        edition = Edition(self.draft.program, {file: e.text for file, e in edits.items()}, verdict.run.logs)
        chains = [chain for target in measured for chain in target.chains]
        with Prover(self._z3, time.monotonic() + self._seconds) as prover:
            coverage = cover_by_function(chains, edition, prover, self.request.detail)
        steps = {target: list(files[target.file].steps(target)) for target in measured}
        return Candidate(dict(pieces), files, {target: coverage[target.path] for target in measured}, steps)


def _errors(run: Run, files: dict[str, Lifted], pieces: Pieces) -> Iterator[Fault]:
    for error in run.errors:
        places = [(span.file, span.line, span.column) for span in error.primary_first if span.file in files]
        if (fault := _fault(f"Verus reports: {error.message}", places, files, pieces)).targets:
            yield replace(fault, rendered=error.rendered)


def _fault(
    reason: str, places: list[tuple[str, int, int]], files: dict[str, Lifted], pieces: Pieces
) -> Fault:
    """Laid at the first of `places`, each a file, line and column, that lies in one of the pieces."""
    for file, line, column in places:
        source = files[file].source
        function = source.function_at(source.offset(line, column))
        if blamed := [t for t in pieces if t.file == file and function in files[file].parts(t.function)]:
            return Fault(reason, tuple(blamed), _line(source.text, line))
    return Fault(reason)


def _line(text: str, number: int) -> str:
    return "".join(text.split("\n")[number - 1 : number]).strip()
