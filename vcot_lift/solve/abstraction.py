"""The paper's abstraction filter: what each inference of a proof is to a reader."""

from collections import Counter
from enum import StrEnum

from vcot_lift.encoding.quantifier_ids import defined_function, defines_contract, is_counted
from vcot_lift.solve.derivation import Derivation
from vcot_lift.solve.proof import Inference
from vcot_lift.solve.rules import CATEGORIES, Category, Tier, tier


class Role(StrEnum):
    ESSENTIAL = "essential"  # an instance of a counted quantifier
    COMBINATION = "combination"  # draws a consequence from essential facts
    ENCODING = "encoding"
    NORMALISATION = "normalisation"
    REASSERTION = "reassertion"
    DEFINITION = "definition expansion"
    TRIVIAL = "trivial"
    UNKNOWN = "unknown rule"


def roles(derivation: Derivation) -> Counter[Role]:
    """How many inferences have each role."""
    qids = {inference.id: qid for qid, found in derivation.instantiations.items() for inference in found}
    rests_on_fact: list[bool] = []
    counts: Counter[Role] = Counter()
    for inference in derivation.proof:
        qid = qids.get(inference.id, "")
        rests_on_fact.append(is_counted(qid) or any(rests_on_fact[premise] for premise in inference.premises))
        counts[_role(inference, qid, rests_on_fact[-1])] += 1
    return counts


def _role(inference: Inference, qid: str, rests_on_fact: bool) -> Role:
    if inference.rule == "quant-inst":
        if is_counted(qid):
            return Role.ESSENTIAL
        return Role.DEFINITION if defined_function(qid) or defines_contract(qid) else Role.ENCODING
    if tier(inference.rule) is Tier.UNKNOWN:
        return Role.UNKNOWN
    if inference.rule in ("asserted", "hypothesis"):
        return Role.REASSERTION
    if inference.rule in ("lemma", "th-lemma", "unit-resolution"):
        return Role.COMBINATION if rests_on_fact else Role.TRIVIAL
    return Role.NORMALISATION


def uses(derivation: Derivation, fact: Inference) -> dict[Category, int]:
    """For each category, the first inference that rests on `fact`, in order. The instance itself is first."""
    resting = {fact.id}
    first = {Category.QUANTIFIER: fact.id}
    for inference in derivation.proof[fact.id + 1 :]:
        if not resting.isdisjoint(inference.premises):
            resting.add(inference.id)
            if inference.rule in CATEGORIES:
                first.setdefault(CATEGORIES[inference.rule], inference.id)
    return first
