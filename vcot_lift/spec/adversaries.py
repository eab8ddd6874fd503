"""Wrong outputs that a specification accepts."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from vcot_lift.evaluate.values import Values
from vcot_lift.spec.engine import Condition, Contract, Engine
from vcot_lift.spec.generate import near_outputs
from vcot_lift.spec.harness import Failure, Outcome
from vcot_lift.spec.suite import Adversary, Case

OWN = "the postcondition"
_NEIGHBOURS = 24
_RANDOM = 4
_KEPT_PER_SPECIFICATION = 3

Candidates = dict[Case, dict[Values, str]]
"""For each case, outputs other than the real one, with the source of each."""


def candidates(
    engine: Engine, contract: Contract, outcomes: Mapping[Case, Sequence[Outcome]], names: Sequence[str]
) -> Candidates:
    """From solver models, from the programs called `names`, and from mutating the real output."""
    outputs, generator = engine.target.outputs, engine.generator

    def of(case: Case, real: Values) -> Iterator[tuple[Outcome, str]]:
        yield from ((output, "solver model") for output in contract.suggestions.get(case.input, ()))
        yield from reversed(list(zip(outcomes[case], names, strict=True)))
        yield from (
            (output, "output mutation") for output in islice(near_outputs(outputs, real), _NEIGHBOURS)
        )
        yield from ((generator.mutate_one(outputs, real), "output mutation") for _ in range(_RANDOM))

    found: Candidates = {case: {} for case in outcomes}
    for case, wrong in found.items():
        for outcome, source in of(case, case.output or ()):
            if not isinstance(outcome, Failure) and outcome != case.output:
                wrong.setdefault(outcome, source)
    return found


def retain(found: Candidates, specifications: Mapping[str, Condition]) -> bool:
    """Add to each case the candidates that a specification accepts. False if there are none."""
    for name, specification in specifications.items():
        for case, wrong in found.items():
            known = {adversary.output for adversary in case.unexpected}
            accepted = (o for o in wrong if o not in known and specification(case.input + o))
            case.unexpected += [
                Adversary(o, wrong[o], name) for o in islice(accepted, _KEPT_PER_SPECIFICATION)
            ]
    return any(case.unexpected for case in found)


def weakened(post: Condition) -> dict[str, Condition]:
    """The postcondition with each clause dropped in turn."""
    clauses = post.clauses
    return {
        f"{OWN} without clause {n + 1}": Condition([*clauses[:n], *clauses[n + 1 :]])
        for n in range(len(clauses))
    }
