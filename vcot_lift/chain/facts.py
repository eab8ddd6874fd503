"""The essential facts of a proof: its instances of counted quantifiers."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum

from vcot_lift.chain.quantifiers import Occurrence
from vcot_lift.decompile.points import Point
from vcot_lift.proof.parse import Inference
from vcot_lift.smt.terms import Term, conjuncts, implies, split_implication, subterms

FLAG = "%%holds"
_ENCODING = ("has_type", "fuel_bool", "sized", "tr_bound%", "%%global_location_label%%")


class Status(StrEnum):
    LIFTED = "lifted"
    STATED = "stated"
    DISMISSED = "dismissed"
    MISSING = "missing"


@dataclass(frozen=True)
class Reason:
    """Where a quantifier comes from: an invariant, a precondition, a lemma and so on."""

    kind: str
    phrase: str  # completes "by ..."
    item: str = ""  # the path of the lemma or function
    line: int | None = None


@dataclass(frozen=True)
class Wording:
    """A fact over the names at `point`, and over the variables that its `binders` introduce."""

    point: Point
    binders: tuple[Term, ...]
    claim: Term


@dataclass(eq=False)
class Fact:
    """One instance. `occurrence` is the quantifier as Verus wrote it, if we found it."""

    qid: str
    inference: Inference = field(repr=False)
    occurrence: Occurrence | None = field(repr=False)
    values: list[Term] = field(repr=False)
    reason: Reason = Reason("other", "")
    wording: Wording | None = field(default=None, repr=False)
    status: Status = Status.MISSING
    why: str = ""  # why it has that status, unless it was lifted

    def settle(self, status: Status, why: str = "") -> None:
        """Record what became of the fact. It may be met in several cases, and the best outcome stands."""
        order = list(Status)
        if order.index(status) <= order.index(self.status):
            self.status, self.why = status, why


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


def is_encoding(term: Term) -> bool:
    """Whether a condition is about Verus's encoding of types and fuel, not about the program."""
    return term.op.startswith(_ENCODING)


def hides_quantifier(term: Term) -> bool:
    return term.quantified or any(part.op.startswith(FLAG) for part in subterms(term))


def meaningful(terms: list[Term] | tuple[Term, ...]) -> tuple[Term, ...]:
    return tuple(term for term in dict.fromkeys(terms) if not is_encoding(term))


def clauses_of(formula: Term, guards: tuple[Term, ...], fact: Fact) -> list[Clause]:
    """Split a formula at its conjunctions and implications, since a proof often needs only one part."""
    premises, conclusion = split_implication(formula)
    guards = meaningful((*guards, *premises))
    parts = meaningful(conjuncts(conclusion))
    if parts == (conclusion,):
        return [Clause(guards, conclusion, None if hides_quantifier(conclusion) else conclusion, fact)]
    return [clause for part in parts for clause in clauses_of(part, guards, fact)]
