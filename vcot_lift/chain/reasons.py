"""Where a fact comes from, in the words that a comment or a report uses."""

from vcot_lift.chain.facts import Fact, Reason
from vcot_lift.decompile.points import Body
from vcot_lift.decompile.sites import Anchor
from vcot_lift.smt.log import Log


def reason_for(fact: Fact, log: Log, body: Body | None) -> Reason:
    if (axiom := log.stating(fact.qid)) is not None:
        name = axiom.owner.rpartition("::")[2]
        if axiom.section == "Broadcast":
            return Reason("lemma", name, axiom.owner)
        if axiom.section == "Function-Specs":
            return Reason("contract", f"the contract of {name}", axiom.owner)
        if axiom.section == "Function-Axioms":
            return Reason("definition", f"the definition of {name}", axiom.owner)
    occurrence = fact.occurrence
    if occurrence is None or axiom is not None:
        return Reason("other", "")
    if occurrence.in_choose:
        return Reason("definition", "how it was chosen")
    if occurrence.in_goal:
        return Reason("goal", "")
    if occurrence.origin is None:
        return Reason("precondition", "the precondition")
    site = body.site(occurrence.origin) if body else None
    at = (site.clause or site.at) if site else None
    if site and site.anchor is Anchor.LOOP_END:
        return Reason("invariant", "the invariant", line=at.line if at else None)
    return Reason("assertion", "an earlier assertion", line=at.line if at else None)
