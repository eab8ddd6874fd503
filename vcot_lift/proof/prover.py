"""Ask Z3 what follows, with the quantifiers that a leap counts switched off or rationed."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path

from vcot_lift.proof.derivation import COUNTED, OPAQUE_ABOVE, Derivation
from vcot_lift.smt.context import Context, smt_text
from vcot_lift.smt.log import Command, Log, Query
from vcot_lift.smt.solver import OutOfTime, Solver, Verdict
from vcot_lift.smt.terms import Term

_COUNTED_ID = re.compile(rf":qid\s+({COUNTED}[^\s()]+)")
_COUNTED_TRIGGERS = re.compile(rf"(?::pattern[^:]*+)++(?={_COUNTED_ID.pattern})")

# Z3 instantiates a quantifier while its weight plus the age of the matched terms is at most 100.
# So these weights let counted quantifiers chain not at all, once, twice, and freely.
_NEVER, _ONCE, _TWICE, _FREELY = 1000, 60, 38, 1
# A step that needs more than a tenth of what Verus allows a whole function is no small step.
_SMALL_BUDGET = 3_000_000
_DEFAULT_BUDGET = 30_000_000
_REMEMBERED = 256


class _Kind(Enum):
    """Which Z3 answers a question."""

    GROUND = auto()  # counted quantifiers are off, and it gives unsat cores
    SHALLOW = auto()  # they chain once
    DEEP = auto()  # each question brings them along, with weights of its own


class Prover(ExitStack):
    """Three Z3 processes, each started when first needed. It is quickest when asked in the log's order."""

    def __init__(self, z3: Path, deadline: float) -> None:
        super().__init__()
        self._z3, self._deadline = z3, deadline
        self._solvers: dict[_Kind, tuple[Solver, Log, int]] = {}
        # A sixth of the questions repeat a recent one.
        self._refutes = lru_cache(_REMEMBERED)(self._check)
        self._prove = lru_cache(_REMEMBERED)(self._find_proof)
        self.callback(self.restart)

    def twin(self) -> Prover:
        """A prover with processes of its own, for another thread."""
        return Prover(self._z3, self._deadline)

    def restart(self) -> None:
        while self._solvers:
            self._solvers.popitem()[1][0].close()

    def abort(self) -> None:
        """From any thread: fail the question at hand, and all later ones."""
        self._deadline = 0
        for solver, _, _ in list(self._solvers.values()):
            solver.abort()

    def prepare(self, query: Query) -> None:
        """Have the solvers that nearly every program needs load the background theory meanwhile."""
        for kind in (_Kind.GROUND, _Kind.SHALLOW):
            self._solver(kind, query)

    def follows(self, context: Context, goal: Term) -> bool:
        """Whether `goal` follows with no counted quantifier."""
        return self._refutes(_Kind.GROUND, context, (_denial(goal),), _SMALL_BUDGET)

    def needed(self, context: Context, goal: Term, premises: Sequence[Term]) -> list[int] | None:
        """The positions of premises from which `goal` follows, or None if all of them do not suffice."""
        named = (f"(assert (! {smt_text(term)} :named p%{n}))" for n, term in enumerate(premises))
        if not self._check(_Kind.GROUND, context, (*named, _denial(goal)), _SMALL_BUDGET):
            return None
        core = self._solver(_Kind.GROUND, context.query).ask("(get-unsat-core)")
        return sorted(map(int, re.findall(r"p%(\d+)", core)))

    def derive(
        self, context: Context, goal: Term, *, small: bool = False, always_proof: bool = False
    ) -> Derivation | None:
        """The shallowest proof of `goal`, or None if Z3 finds none within its budget."""
        derivation, weight = self._shallowest(context, goal, _budget(context, small))
        if always_proof and weight == _NEVER:
            shown = self._prove(context, goal, _ONCE, _budget(context, small))
            return shown if shown and not shown.leap else derivation
        return derivation

    def shortest(self, context: Context, goal: Term, *, small: bool = False) -> Derivation | None:
        """As `derive`, but an opaque proof may be a detour, and is tried without each quantifier."""
        best, weight = self._shallowest(context, goal, _budget(context, small))
        banned: list[str] = []
        tried: set[str] = set()
        while best and best.leap > OPAQUE_ABOVE and (untried := best.quantifiers - tried):
            tried.add(qid := min(untried))
            other = self._prove(context, goal, weight, _SMALL_BUDGET, (*banned, qid))
            if other and other.leap > best.leap:  # another detour, which is closed in turn
                others = sorted(other.quantifiers - best.quantifiers)
                other = self._prove(context, goal, weight, _SMALL_BUDGET, (*banned, qid, *others))
            if other and other.leap <= best.leap:
                best = other
                banned.append(qid)
        return best

    def _shallowest(self, context: Context, goal: Term, budget: int) -> tuple[Derivation | None, int]:
        """A proof, and the weight that the counted quantifiers had in it."""
        if self._refutes(_Kind.GROUND, context, (_denial(goal),), budget):
            return Derivation(), _NEVER
        for weight in (_ONCE, _TWICE, _FREELY):
            if derivation := self._prove(context, goal, weight, budget):
                break
        return derivation, weight

    def _find_proof(
        self, context: Context, goal: Term, weight: int, budget: int, banned: tuple[str, ...] = ()
    ) -> Derivation | None:
        kind = _Kind.SHALLOW if weight == _ONCE and not banned else _Kind.DEEP
        solver = self._solver(kind, context.query)
        if kind is _Kind.SHALLOW:
            proved = self._check(kind, context, (_denial(goal),), budget)
        else:
            # One frame: Z3 saturates each, with no budget, before the next, and could loop here.
            commands = (*_counted_axioms(context.query), *context.commands, _denial(goal))
            weighted = tuple(_weighted(command, weight, banned) for command in commands)
            proved = solver.check((), weighted, budget) is Verdict.UNSAT
        return Derivation.read(solver.ask("(get-proof)")) if proved else None

    def _check(self, kind: _Kind, context: Context, own: tuple[str, ...], budget: int) -> bool:
        adapt = _ADAPTERS[kind]
        verdict = self._solver(kind, context.query).check(
            tuple(map(adapt, context.commands)), tuple(map(adapt, own)), budget
        )
        return verdict is Verdict.UNSAT

    def _solver(self, kind: _Kind, query: Query) -> Solver:
        self._require_time()
        solver, log, loaded = self._solvers.get(kind, (None, None, 0))
        if solver is None or log is not query.log or loaded > query.background:
            if solver is not None:
                solver.close()
            solver, loaded = Solver(self._z3, self._deadline), 0
            solver.state(
                [f"(set-option :produce-{'unsat-cores' if kind is _Kind.GROUND else 'proofs'} true)"]
            )
        self._solvers[kind] = solver, query.log, query.background
        self._require_time()  # an `abort` meanwhile has missed a new solver
        solver.state(
            [_ADAPTERS[kind](command.text) for command in query.log.commands[loaded : query.background]]
        )
        return solver

    def _require_time(self) -> None:
        if time.monotonic() >= self._deadline:
            raise OutOfTime


def _budget(context: Context, small: bool) -> int:
    return _SMALL_BUDGET if small else context.query.rlimit or _DEFAULT_BUDGET


def _denial(goal: Term) -> str:
    return f"(assert (not {smt_text(goal)}))"


def _counted_axioms(query: Query) -> list[str]:
    """Without the contracts of the crate's functions that the query never names, which may be thousands."""
    crate, formula = query.function.partition("::")[0] + "::", query.preamble[-1]

    def is_relevant(command: Command) -> bool:
        is_ours = command.section == "Function-Specs" and command.owner.startswith(crate)
        return not is_ours or "FNDEF%" in formula or command.owner.rpartition("::")[2] + "." in formula

    return [c.text for c in query.log.commands[: query.background] if is_relevant(c) and _counts(c.text)]


@lru_cache(maxsize=8192)
def _counts(command: str) -> bool:
    return _COUNTED_ID.search(command) is not None


@lru_cache(maxsize=8192)
def _weighted(command: str, weight: int = _ONCE, banned: tuple[str, ...] = ()) -> str:
    return _COUNTED_ID.sub(
        lambda found: f":weight {_NEVER if found[1].strip('|') in banned else weight} {found[0]}", command
    )


@lru_cache(maxsize=8192)
def _without_triggers(command: str) -> str:
    """No weight stops Z3 from making an instance that it can see is false. Having no trigger does."""
    return _COUNTED_TRIGGERS.sub("", command) if _counts(command) else command


_ADAPTERS: dict[_Kind, Callable[[str], str]] = {
    _Kind.GROUND: _without_triggers,
    _Kind.SHALLOW: _weighted,
    _Kind.DEEP: lambda command: "" if _counts(command) else command,
}
