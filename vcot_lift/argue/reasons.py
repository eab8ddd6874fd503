"""Where a fact comes from, in the words that a comment or a report uses."""

from vcot_lift.argue.facts import Reason
from vcot_lift.argue.quantifiers import Occurrence
from vcot_lift.encoding.log import Log, Section
from vcot_lift.encoding.sites import Anchor
from vcot_lift.vc.points import Body


def reason_for(log: Log, body: Body | None, qid: str, occurrence: Occurrence | None) -> Reason:
    if (axiom := log.stating(qid)) is not None:
        name = axiom.owner.rpartition("::")[2]
        if axiom.section is Section.BROADCAST:
            return Reason("lemma", name, axiom.owner)
        if axiom.section is Section.CONTRACT:
            return Reason("contract", f"the contract of {name}", axiom.owner)
        if axiom.section is Section.DEFINITION:
            return Reason("definition", f"the definition of {name}", axiom.owner)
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
