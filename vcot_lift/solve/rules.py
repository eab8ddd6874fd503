"""Z3's proof rules, in the three tiers and five checker categories of the VCoT-Lift paper."""

from enum import StrEnum


class Tier(StrEnum):
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"
    UNKNOWN = "unknown"


class Category(StrEnum):
    LEMMA = "lemma"
    THEORY_LEMMA = "theory lemma"
    MODUS_PONENS = "modus ponens"
    QUANTIFIER = "quantifier"
    UNIT_RESOLUTION = "unit resolution"


CATEGORIES = {
    "lemma": Category.LEMMA,
    "th-lemma": Category.THEORY_LEMMA,
    "mp": Category.MODUS_PONENS,
    "mp~": Category.MODUS_PONENS,
    "quant-inst": Category.QUANTIFIER,
    "quant-intro": Category.QUANTIFIER,
    "sk": Category.QUANTIFIER,
    "unit-resolution": Category.UNIT_RESOLUTION,
}

_MEDIUM = (
    "asserted hypothesis and-elim not-or-elim trans trans* monotonicity der rewrite rewrite* "
    "def-axiom apply-def"
)
_LOW = (
    "iff-true iff-false goal refl symm commutativity pull-quant push-quant elim-unused distributivity "
    "nnf-pos nnf-neg true-axiom iff~ intro-def"
)
# The paper omits these. They bind variables, or come from Horn solving and clause logs.
_UNRANKED = "proof-bind hyper-res assume infer th-assume del proof-trail undef"

TIERS = (
    dict.fromkeys(CATEGORIES, Tier.HIGH)
    | dict.fromkeys(_MEDIUM.split(), Tier.MEDIUM)
    | dict.fromkeys(f"{_LOW} {_UNRANKED}".split(), Tier.LOW)
)


def tier(rule: str) -> Tier:
    return TIERS.get(rule, Tier.UNKNOWN)
