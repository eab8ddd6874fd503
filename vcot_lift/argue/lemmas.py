"""Make a lemma of an argument that needs nothing from the program but a few bounds.

Such an argument is about vstd's collections alone. The program's values in it become parameters, and the
guards of its facts that the program supplies become the precondition.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from vcot_lift.argue.replay import Replay
from vcot_lift.argue.steps import Call, Forall, Steps, walk
from vcot_lift.encoding.boxes import Boxes
from vcot_lift.encoding.symbols import (
    VIEW,
    has_witness,
    is_bound,
    is_logic,
    is_of_collections,
    is_of_library,
    is_parameter,
    is_spec_function,
    item_name,
)
from vcot_lift.encoding.types import Type, bare_type, type_arguments
from vcot_lift.smt.terms import Term, match, substitute, subterms
from vcot_lift.solve.derivation import OPAQUE_ABOVE
from vcot_lift.solve.hypotheses import Hypotheses

_BOUNDS = ("<", "<=", ">", ">=")
_SHORTEST = 4  # steps; fewer read better where they are used
_MOST_PARAMETERS = 5


def is_self_contained(steps: Steps) -> bool:
    every = list(walk(steps))
    from_vstd = all(fact.reason.item.startswith("vstd::") for step in every for fact in step.facts)
    return from_vstd and len(every) >= _SHORTEST and any(isinstance(step, Forall) for step in every)


def as_lemma(
    claim: Term, steps: Steps, guards: list[Term], here: Hypotheses, nowhere: Hypotheses, replay: Replay
) -> Call | None:
    """A call that proves `claim` by `steps`. `nowhere` knows only the types of the program's values."""
    boxes = replay.boxes
    parameters = tuple(dict.fromkeys(_program_values(claim, boxes)))
    if (
        claim.args[-1] is claim.args[-2]
        or len(parameters) > _MOST_PARAMETERS
        or not _has_plain_types(claim, boxes)
        or any(map(_may_unfold, subterms(*parameters)))
    ):
        return None

    def is_general(term: Term) -> bool:
        return set(parameters).issuperset(_program_values(term, boxes))

    bounds = [
        guard
        for guard in dict.fromkeys(guards)
        if guard.op in _BOUNDS and _is_simple(guard) and is_general(guard)
    ]
    requires = [bound for bound in bounds if here.proves([boxes.boxed(bound)])]
    for bound in reversed(list(requires)):
        others = [other for other in requires if other is not bound]
        if nowhere.assuming(map(boxes.boxed, others)).proves([boxes.boxed(bound)]):
            requires = others
    general = tuple(step for step in steps if all(is_general(inner.claim) for inner in walk([step])))
    body, derivation = replay.reach(claim, general, nowhere.assuming(map(boxes.boxed, requires)).context)
    if derivation is None or max([derivation.leap, *(step.leap for step in walk(body.steps))]) > OPAQUE_ABOVE:
        return None
    return Call(
        claim, (), body.steps, derivation.leap,
        parameters=parameters, requires=_in_order(requires), ensures=claim, arguments=parameters,
    )  # fmt: skip


def reused(lemma: Call, claim: Term, here: Hypotheses, boxes: Boxes) -> Call | None:
    """A further call of an earlier lemma, if that proves `claim`."""
    values = match(lemma.ensures, claim, lemma.parameters)
    if values is None or not here.proves(boxes.boxed(substitute(bound, values)) for bound in lemma.requires):
        return None
    return replace(lemma, claim=claim, arguments=tuple(values[parameter] for parameter in lemma.parameters))


def _is_general(term: Term) -> bool:
    ours = is_bound(term.op) and not is_parameter(term.op)
    return ours or is_logic(term.op) or is_of_collections(term.op)


def _program_values(term: Term, boxes: Boxes) -> Iterator[Term]:
    """The largest parts of a term that are not built from collections, arithmetic and logic."""
    inside = subterms(term, descend=lambda part: _is_general(part) and not boxes.is_type(part))
    return (part for part in inside if not _is_general(part) and not boxes.is_type(part))


def _may_unfold(term: Term) -> bool:
    """The replay would know what such a value is defined to be, and a lemma's parameter says nothing."""
    if term.op == VIEW:
        owner = bare_type(term.args[1]).name
        return "::" in owner and not owner.startswith(("alloc::", "core::", "std::", "vstd::"))
    return is_spec_function(term.op) and not is_of_library(term.op)


def _has_plain_types(claim: Term, boxes: Boxes) -> bool:
    """Outside vstd's collections, a type's parameters may need bounds that we cannot state."""

    def is_plain(type_: Type) -> bool:
        generic = not type_.args or type_.name.startswith(("vstd::", "tuple"))
        return generic and type_.name != "Self" and all(map(is_plain, type_.args))

    operations = (part for part in subterms(claim, descend=_is_general) if is_of_collections(part.op))
    types = (type_arguments(list(filter(boxes.is_type, operation.args))) for operation in operations)
    return all(is_plain(type_) for listed in types for type_ in listed)


def _is_simple(bound: Term) -> bool:
    """Whether a bound compares only parameters and their lengths, with no bound variable."""
    operations = {item_name(part.op) for part in subterms(bound) if is_of_collections(part.op)}
    return operations <= {"len"} and not has_witness(bound)


def _in_order(bounds: list[Term]) -> tuple[Term, ...]:
    """`0 <= i` before `i < n`, so that they print as one chain."""
    ordered: list[Term] = []
    while bounds:
        continuing = [bound for bound in bounds if ordered and bound.args[0] is ordered[-1].args[1]]
        starting = [bound for bound in bounds if all(bound.args[0] is not other.args[1] for other in bounds)]
        ordered.append((continuing or starting or bounds)[0])
        bounds = [bound for bound in bounds if bound is not ordered[-1]]
    return tuple(ordered)
