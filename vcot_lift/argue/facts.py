"""The essential facts of a proof: instances of counted quantifiers, unfoldings, and what calls give."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from vcot_lift.argue.quantifiers import Occurrence
from vcot_lift.encoding.symbols import is_encoding
from vcot_lift.smt.terms import (
    FALSE,
    TRUE,
    Term,
    conjuncts,
    implies,
    instantiate,
    negate,
    split_implication,
    subterms,
)
from vcot_lift.solve.proof import Inference
from vcot_lift.vc.points import Point
from vcot_lift.vc.reasons import Reason

FLAG = "holds?"
OUT_OF_TIME = "the time ran out"


class Status(StrEnum):
    LIFTED = "lifted"
    STATED = "stated"
    DISMISSED = "dismissed"
    MISSING = "missing"

    @property
    def is_unstated(self) -> bool:
        """Whether the proof needs the fact and the author's text does not say it."""
        return self in (Status.LIFTED, Status.MISSING)


class Fate(NamedTuple):
    """What became of a fact."""

    status: Status
    why: str = ""


LIFTED = Fate(Status.LIFTED)
DETOUR = Fate(Status.DISMISSED, "a detour: the goal follows without it")
RESTATED = Fate(Status.STATED, "what is being proved says it")
NAMELESS = Fate(Status.MISSING, "it mentions a value that has no name here")


@dataclass(frozen=True)
class Wording:
    """A fact over the names at `point`, and over the variables that its `binders` introduce."""

    point: Point
    binders: tuple[Term, ...]
    claim: Term


@dataclass(frozen=True, eq=False)
class Fact:
    """One instance. `occurrence` is the quantifier as Verus wrote it, if we found it."""

    qid: str
    inference: Inference = field(repr=False)
    occurrence: Occurrence | None = field(repr=False)
    values: list[Term] = field(repr=False)
    reason: Reason

    @property
    def instance(self) -> Term:
        """What a call gives has no variables left to fill."""
        assert self.occurrence is not None
        formula = self.occurrence.formula
        return instantiate(formula, self.values) if formula.binder else formula


def best_fates(met: Iterable[tuple[Fact, Fate]]) -> dict[Fact, Fate]:
    """A fact may be met in several cases, and the best outcome stands."""
    return dict(sorted(met, key=lambda pair: -list(Status).index(pair[1].status)))


@dataclass(frozen=True, eq=False)
class Clause:
    """A part of a fact. Where its guards hold, it can be written as `shown`; None cannot be written."""

    guards: tuple[Term, ...]
    conclusion: Term
    shown: Term | None
    fact: Fact | None = None

    @property
    def is_witness(self) -> bool:
        """Whether it proves an `exists` by example."""
        return self.conclusion.op.startswith(FLAG)

    @property
    def formula(self) -> Term:
        return implies(self.guards, self.conclusion)


def hides_quantifier(term: Term) -> bool:
    return term.quantified or any(part.op.startswith(FLAG) for part in subterms(term))


def meaningful(terms: list[Term] | tuple[Term, ...]) -> tuple[Term, ...]:
    return tuple(term for term in dict.fromkeys(terms) if not is_encoding(term))


def clauses_of(formula: Term, guards: tuple[Term, ...], fact: Fact) -> list[Clause]:
    """Split a formula at its conjunctions and implications, since a proof often needs only one part."""
    premises, conclusion = split_implication(formula)
    guards = meaningful((*guards, *premises))
    if conclusion.op == "ite":
        test, then, otherwise = conclusion.args
        return [
            *clauses_of(then, (*guards, test), fact),
            *clauses_of(otherwise, (*guards, negate(test)), fact),
        ]
    parts = meaningful(conjuncts(conclusion))
    if parts == (conclusion,):
        return [Clause(guards, conclusion, None if hides_quantifier(conclusion) else conclusion, fact)]
    return [clause for part in parts for clause in clauses_of(part, guards, fact)]


def branches_of(call: Term, body: Term, guards: tuple[Term, ...], fact: Fact) -> list[Clause]:
    """Split the unfolding of a definition at its `if`s, since a proof needs only some branches."""
    if len(body.args) == 1 and body.args[0].op == "ite":  # a box or a cast around it
        test, *sides = body.args[0].args
        body = Term("ite", test, *(body.with_args([side]) for side in sides))
    if body.op == "ite":
        test, then, otherwise = body.args
        return [
            *branches_of(call, then, (*guards, *conjuncts(test)), fact),
            *branches_of(call, otherwise, (*guards, negate(test)), fact),
        ]
    claim = call if body is TRUE else negate(call) if body is FALSE else Term("=", call, body)
    return [Clause(meaningful(guards), claim, None if hides_quantifier(claim) else claim, fact)]
