"""Choose the long terms that steps repeat often enough to deserve a `let`, and name them."""

from collections import Counter

from vcot_lift.argue.steps import Steps, walk
from vcot_lift.encoding.symbols import ADD, SUBTRACT, is_bound, is_of_library, is_parameter, item_name
from vcot_lift.smt.terms import Term, subterms

_NAMES = {
    "subrange": "segment", "take": "prefix", "skip": "suffix", "push": "extended", "add": "joined",
    "update": "updated", "insert": "enlarged", "remove": "reduced", "filter": "filtered",
    "map": "mapped", "map_values": "mapped", "union": "united", "reverse": "reversed", "new": "built",
}  # fmt: skip
_NEIGHBOURS = {ADD: "longer_", SUBTRACT: "shorter_"}
_USES = 3


def aliases(steps: Steps) -> dict[Term, str]:
    """Collections built by vstd's operations, inner ones first, each with the name that we would like."""
    chosen: list[Term] = []
    while True:
        uses: Counter[Term] = Counter()
        for written in [
            *(step.claim for step in walk(steps)),
            *(arg for term in chosen for arg in term.args),
        ]:
            _count(written, chosen, uses)
        frequent = [term for term, count in uses.items() if count >= _USES and _is_closed(term)]
        if not frequent:
            return {term: _name(term) for term in subterms(*chosen) if term in chosen}
        chosen.append(frequent[0])


def _count(term: Term, chosen: list[Term], uses: Counter[Term]) -> None:
    if term not in chosen:
        if is_of_library(term.op) and item_name(term.op) in _NAMES:
            uses[term] += 1
        for arg in term.args[: 1 if term.binder else None]:
            _count(arg, chosen, uses)


def _is_closed(term: Term) -> bool:
    return not any(is_bound(part.op) and not is_parameter(part.op) for part in subterms(term))


def _name(term: Term) -> str:
    if item_name(term.op) != "subrange":
        return _NAMES[item_name(term.op)]
    start, end = term.args[-2:]
    by_one = end.op in _NEIGHBOURS and end.args[1].op == "1"
    return (_NEIGHBOURS[end.op] if by_one else "") + ("prefix" if start.op == "0" else "segment")
