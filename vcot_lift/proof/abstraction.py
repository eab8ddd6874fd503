"""The paper's abstraction filter: what each inference of a proof is to a reader."""

from collections import Counter
from enum import StrEnum

from vcot_lift.proof.derivation import Derivation, is_counted
from vcot_lift.proof.parse import Inference
from vcot_lift.proof.rules import CATEGORIES, Category, Tier, tier


class Role(StrEnum):
    ESSENTIAL = "essential"  # an instance of a counted quantifier
    COMBINATION = "combination"  # draws a consequence from essential facts
    ENCODING = "encoding"
    NORMALISATION = "normalisation"
    REASSERTION = "reassertion"
    DEFINITION = "definition expansion"
    TRIVIAL = "trivial"
    UNKNOWN = "unknown rule"


def defined_symbol(qid: str) -> str | None:
    """The spec function whose definition has this quantifier id."""
    name, found, rest = qid.removeprefix("internal_").partition(".?_")
    if found and rest == "definition":
        return name
    return (
        qid.removeprefix("internal_").removesuffix("._fuel_to_body_definition")
        if "._fuel_to_body" in qid
        else None
    )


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
        return (
            Role.DEFINITION
            if defined_symbol(qid) or qid.startswith(("internal_req", "internal_ens"))
            else Role.ENCODING
        )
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
