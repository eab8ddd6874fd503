"""Join assertions that continue one another, as in `a == b == c`, while the leap stays small."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

from vcot_lift.argue.steps import Assert, Cases, Step, Steps
from vcot_lift.smt.terms import Term, conjoin, conjuncts
from vcot_lift.solve.derivation import OPAQUE_ABOVE

_MOST_FACTS = OPAQUE_ABOVE - 1  # leaves room for one detour in Z3's search


def merged(steps: Steps, chainable: Callable[[Term], bool]) -> Steps:
    """Verus chains comparisons only between the terms that are `chainable`."""
    result: list[Step] = []
    run_start = 0  # assertions in a run rest on separate facts, so their order is free
    for step in steps:
        if not _is_link(step, chainable):
            step = replace(step, body=merged(step.body, chainable))
            result.append(
                replace(step, otherwise=merged(step.otherwise, chainable))
                if isinstance(step, Cases)
                else step
            )
            run_start = len(result)
            continue
        for earlier in result[run_start:]:
            if len(earlier.facts) + len(step.facts) <= _MOST_FACTS and (
                chain := _joined(earlier.claim, step.claim)
            ):
                facts = earlier.facts + step.facts
                result.remove(earlier)
                step = Assert(chain, facts, parts=(*_parts(earlier), *_parts(step)))
        result.append(step)
    return tuple(result)


def _parts(step: Step) -> Steps:
    return step.parts if isinstance(step, Assert) and step.parts else (step,)


def _is_link(step: Step, chainable: Callable[[Term], bool]) -> bool:
    return (
        isinstance(step, Assert) and not step.body and step.claim.op == "=" and chainable(step.claim.args[0])
    )


def _joined(first: Term, second: Term) -> Term | None:
    left, right = _values(first), _values(second)
    for head, tail in ((left, right), (right, left), (left, right[::-1]), (left[::-1], right)):
        # Two values that equal one constant are no chain of reasoning.
        if head[-1] is tail[0] and tail[0].args and len({*head, *tail}) == len(head) + len(tail) - 1:
            values = head + tail[1:]
            return conjoin(Term("=", a, b) for a, b in pairwise(values))
    return None


def _values(chain: Term) -> list[Term]:
    links = conjuncts(chain)
    return [links[0].args[0], *(link.args[1] for link in links)]
