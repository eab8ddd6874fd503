"""Leave out the steps that a reader would delete, unless a leap needs them."""

from __future__ import annotations

from vcot_lift.argue.facts import Fate, Status, meaningful
from vcot_lift.argue.replay import Replay
from vcot_lift.argue.steps import Argument, Assert, Choose, Step, Steps, dropping, walk, without
from vcot_lift.encoding.quantifier_ids import is_about_length
from vcot_lift.smt.terms import Term, conjuncts
from vcot_lift.solve.context import Context
from vcot_lift.solve.derivation import OPAQUE_ABOVE

ROUTINE = Fate(Status.DISMISSED, "routine: it gives a length, and the leap is small without it")
_SAFE = OPAQUE_ABOVE - 1  # Z3 may need one more instance once the steps stand in the file


def without_lengths(steps: Steps) -> Argument:
    routine = [step for step in _plain(steps) if _gives_length(step)]
    return dropping(routine, ROUTINE) + Argument(without(steps, routine))


def pruned(steps: Steps, goal: Term, leap: int, context: Context, replay: Replay) -> Argument:
    """Without lengths and echoes of a `choose`, if no leap gets large. `leap` is the goal's after `steps`."""
    chosen = {meaningful(conjuncts(step.claim.body)) for step in walk(steps) if isinstance(step, Choose)}
    echoes = [step for step in _plain(steps) if meaningful(conjuncts(step.claim)) in chosen]
    fewer = without_lengths(without(steps, echoes))
    if fewer.steps == steps or (replayed := replay.leaps(goal, fewer.steps, context)) is None:
        return Argument(steps)
    kept, longer = replayed
    is_safe = longer <= max(leap, _SAFE) and _largest(kept) <= max(_largest(steps), _SAFE)
    return fewer.map(lambda _: kept) if is_safe else Argument(steps)


def _plain(steps: Steps) -> list[Step]:
    return [step for step in walk(steps) if isinstance(step, Assert) and not step.body]


def _gives_length(step: Step) -> bool:
    return bool(step.facts) and all(is_about_length(fact.qid) for fact in step.facts)


def _largest(steps: Steps) -> int:
    return max((step.leap for step in walk(steps)), default=0)
