"""Which premise or axiom a quantifier stands in, with the words that a comment or a report uses for it."""

from dataclasses import dataclass, field
from typing import Protocol

from vcot_lift.encoding.log import Command, Section
from vcot_lift.encoding.lowering import Assume
from vcot_lift.encoding.sites import Anchor
from vcot_lift.smt.terms import subterms
from vcot_lift.vc.program import QueryVc


@dataclass(frozen=True)
class Reason:
    """Where a quantifier comes from: an invariant, a precondition, a lemma and so on."""

    kind: str
    phrase: str  # completes "by ..."
    item: str = ""  # the path of the lemma or function
    line: int | None = None
    premise: Assume | Command | None = field(default=None, compare=False, repr=False)  # that states it


class Sighting(Protocol):
    """Where in an obligation a quantifier was found."""

    @property
    def origin(self) -> Assume | None: ...
    @property
    def in_choose(self) -> bool: ...
    @property
    def in_goal(self) -> bool: ...


def reason_for(vc: QueryVc, qid: str, found: Sighting | None) -> Reason:
    if (axiom := vc.query.log.stating(qid)) is not None:
        name = axiom.owner.rpartition("::")[2]
        if axiom.section is Section.BROADCAST:
            return Reason("lemma", name, axiom.owner, premise=axiom)
        if axiom.section is Section.CONTRACT:
            return Reason("contract", f"the contract of {name}", axiom.owner, premise=axiom)
        if axiom.section is Section.DEFINITION:
            return Reason("definition", f"the definition of {name}", axiom.owner, premise=axiom)
    if found is None or axiom is not None:
        return Reason("other", "")
    if found.in_choose:
        return Reason("definition", "how it was chosen", premise=found.origin)
    if found.in_goal:
        return Reason("goal", "")
    if found.origin is None:
        stating = (given for given in reversed(vc.given) if _holds_quantifier(given, qid))
        return Reason("precondition", "the precondition", premise=next(stating, None))
    site = vc.body.site(found.origin) if vc.body else None
    line = at.line if site and (at := site.clause or site.at) else None
    if site and site.anchor is Anchor.LOOP_END:
        return Reason("invariant", "the invariant", line=line, premise=found.origin)
    return Reason("assertion", "an earlier assertion", line=line, premise=found.origin)


def _holds_quantifier(premise: Assume, qid: str) -> bool:
    return any(term.qid.strip("|") == qid for term in subterms(premise.term, descend=lambda t: t.quantified))
