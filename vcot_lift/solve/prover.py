"""Ask Z3 what follows in one query, with counted quantifiers and unfoldings switched off or rationed."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from enum import Enum, auto
from functools import lru_cache

from vcot_lift.encoding.log import Query
from vcot_lift.encoding.quantifier_ids import COUNTED
from vcot_lift.encoding.relevance import background
from vcot_lift.smt.terms import Term
from vcot_lift.solve.context import Context, smt_text
from vcot_lift.solve.derivation import OPAQUE_ABOVE, Derivation
from vcot_lift.solve.session import Session, Solver

_COUNTED_ID = re.compile(rf":qid\s+({COUNTED}[^\s()]+)")
_COUNTED_TRIGGERS = re.compile(rf"(?::pattern[^:]*+)++(?={_COUNTED_ID.pattern})")
# Z3 instantiates a quantifier while its weight plus the age of the matched terms is at most 100.
# So these weights let counted quantifiers chain not at all, once, twice, and freely.
_NEVER, _ONCE, _TWICE, _FREELY = 1000, 60, 38, 1
# A step that needs more than a tenth of what Verus allows a whole function is no small step.
_SMALL_BUDGET = 3_000_000
_DEFAULT_BUDGET = 30_000_000
_REMEMBERED = 256
_UNFOLDINGS = "all unfoldings"  # it may be banned, like the id of a quantifier


class _Kind(Enum):
    """Which session answers a question."""

    GROUND = auto()  # counted quantifiers and unfoldings are off, and it gives unsat cores
    SHALLOW = auto()  # counted quantifiers chain once
    DEEP = auto()  # each question brings them along, with weights of its own


class Prover(ExitStack):
    """Three sessions, each opened when first needed. After `close`, it opens new ones."""

    def __init__(self, solver: Solver, query: Query) -> None:
        super().__init__()
        self._solver, self._query = solver, query
        self._background = [command.text for command in background(query)]
        log = query.log
        self._unfoldings = {
            log.commands[n].text for qid in log.unfoldings for n in log.quantifiers.get(qid, ())
        }
        self._sessions: dict[_Kind, Session] = {}
        # A sixth of the questions repeat a recent one.
        self._refutes = lru_cache(_REMEMBERED)(self._check)
        self._prove = lru_cache(_REMEMBERED)(self._find_proof)

    def follows(self, context: Context, goal: Term) -> bool:
        """Whether `goal` follows with no counted quantifier."""
        return self._refutes(_Kind.GROUND, context, (_denial(goal),), _SMALL_BUDGET)

    def follows_in_one_round(self, context: Context, goal: Term) -> bool:
        """Whether it does with instances for the terms at hand, but none for the terms that those bring."""
        return self._refutes(_Kind.SHALLOW, context, (_denial(goal),), _SMALL_BUDGET)

    def needed(self, context: Context, goal: Term, premises: Sequence[Term]) -> list[int] | None:
        """The positions of premises from which `goal` follows, or None if all of them do not suffice."""
        named = (f"(assert (! {smt_text(term)} :named premise?{n}))" for n, term in enumerate(premises))
        if not self._check(_Kind.GROUND, context, (*named, _denial(goal)), _SMALL_BUDGET):
            return None
        core = self._session(_Kind.GROUND).core()
        return [n for n in range(len(premises)) if f"premise?{n}" in core]

    def derive(
        self, context: Context, goal: Term, *, small: bool = False, always_proof: bool = False
    ) -> Derivation | None:
        """The shallowest proof of `goal`, or None if Z3 finds none within its budget."""
        derivation, weight = self._shallowest(context, goal, self._budget(small))
        if always_proof and weight == _NEVER:
            shown = self._prove(context, goal, _ONCE, self._budget(small))
            return shown if shown and not shown.leap else derivation
        return derivation

    def shortest(
        self, context: Context, goal: Term, *, small: bool = False, folded: bool = False
    ) -> Derivation | None:
        """As `derive`, but an opaque proof may be a detour, and is tried without each quantifier.

        With `folded`, so may be one that unfolds a definition.
        """
        best, weight = self._shallowest(context, goal, self._budget(small))
        banned: list[str] = []
        if folded and best and best.unfolded:
            for depth in dict.fromkeys((weight, _FREELY)):
                if other := self._prove(context, goal, depth, _SMALL_BUDGET, (_UNFOLDINGS,)):
                    best, weight, banned = other, depth, [_UNFOLDINGS]
                    break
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

    def _budget(self, small: bool) -> int:
        return _SMALL_BUDGET if small else self._query.rlimit or _DEFAULT_BUDGET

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
        if kind is _Kind.SHALLOW:
            proved = self._check(kind, context, (_denial(goal),), budget)
        else:
            # One frame: Z3 saturates each, with no budget, before the next, and could loop here.
            axioms = (text for text in self._background if _counts(text) or text in self._unfoldings)
            axioms = (text for text in axioms if not (_UNFOLDINGS in banned and text in self._unfoldings))
            commands = (*axioms, *context.commands, _denial(goal))
            weighted = tuple(_weighted(command, weight, banned) for command in commands)
            proved = self._session(kind).check((), weighted, budget).proved
        return Derivation.read(self._session(kind).proof(), self._query.log.unfoldings) if proved else None

    def _check(self, kind: _Kind, context: Context, own: tuple[str, ...], budget: int) -> bool:
        adapt = _ADAPTERS[kind]
        shared = tuple(map(adapt, context.commands))
        return self._session(kind).check(shared, tuple(map(adapt, own)), budget).proved

    def _session(self, kind: _Kind) -> Session:
        if kind not in self._sessions:
            axioms = (
                text for text in self._background if kind is _Kind.SHALLOW or text not in self._unfoldings
            )
            adapted = list(map(_ADAPTERS[kind], axioms))
            opened = self._solver.session(adapted, "unsat-cores" if kind is _Kind.GROUND else "proofs")
            self._sessions[kind] = self.enter_context(opened)
            self.callback(self._sessions.pop, kind)
        return self._sessions[kind]


def _denial(goal: Term) -> str:
    return f"(assert (not {smt_text(goal)}))"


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
