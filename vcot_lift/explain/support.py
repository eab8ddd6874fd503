"""What each goal rests on, and what follows from that: its status, the trust behind it, and vacuity."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence

from vcot_lift.encoding.lowering import Assume, assumptions
from vcot_lift.encoding.sst import Position
from vcot_lift.explain.proofs import Goal, Ground, Proof
from vcot_lift.explain.replay import Replay
from vcot_lift.smt.terms import FALSE
from vcot_lift.verus.diagnostics import Diagnostic

# A contradiction that proves a goal is found about as fast as the goal's proof was.
_CONTRADICTION_COST = 2
_CONTRADICTION_FLOOR = 50_000


def trace(proof: Proof, replay: Replay, errors: Sequence[Diagnostic] = ()) -> None:
    """Prove each goal alone. `errors` are Verus's for this function, and it has the last word."""
    for goal in proof.goals:
        if goal.problem.is_bit_vector:
            blamed = any(covers(goal.ground.at, e) if goal.ground else True for e in errors)
            goal.status, goal.traced = "failed" if blamed else "proved", not blamed
            continue
        outcome = replay.alone(goal)
        goal.cost, goal.uses = outcome.cost, list(outcome.uses)
        goal.traced = outcome.holds
        # Verus stops after a few errors, so the replay may find more.
        goal.status = (
            "proved" if outcome.holds or not errors else "unknown" if outcome.exhausted else "failed"
        )
    for error in errors:
        named = [g for g in proof.goals if covers(g.at, error) and g.obligation.message == error.message]
        if not any(goal.status == "failed" for goal in named):
            for goal in named:
                goal.status = "failed"
    if errors and proof.holds:  # as when the goals hold one by one, but exceed the rlimit together
        for goal in proof.goals:
            goal.status = "unknown"


def covers(at: Position, error: Diagnostic) -> bool:
    return any(span.primary and at.holds(span.file, span.line, span.column) for span in error.spans)


def spread_doubt(proofs: Collection[Proof], replay: Replay) -> None:
    """Make conditional each goal that cannot do without something unproved."""
    goals = [goal for proof in proofs for goal in proof.goals]
    changed = any(goal.status != "proved" for goal in goals)
    while changed:
        changed = False
        for goal in goals:
            if goal.status != "proved" or (goal.traced and not any(map(is_doubted, goal.uses))):
                continue
            if doubted := set(filter(is_doubted, known_at(goal))):
                outcome = replay.alone(goal, doubted)
                if outcome.holds and doubted.isdisjoint(outcome.uses):
                    goal.uses, goal.traced = list(outcome.uses), True
                else:
                    goal.status, changed = "conditional", True


def known_at(goal: Goal) -> list[Ground]:
    """Every ground that a proof of this goal could use."""
    problem = goal.problem
    found = (problem.grounds.get(assumed) for assumed, _ in assumptions(goal.obligation.path))
    return [*filter(None, found), *problem.axioms.values()]


def is_doubted(ground: Ground) -> bool:
    return any(goal.status != "proved" for goal in earning(ground))


def earning(ground: Ground) -> list[Goal]:
    """The goals that make what a ground says true."""
    return ground.goals + (ground.callee.conclusions if ground.callee else [])


def foundations(grounds: Iterable[Ground], *, through_calls: bool) -> list[Ground]:
    """These grounds, those that their own proofs use, and so on."""
    found = list(dict.fromkeys(grounds))
    seen = set(found)
    for ground in found:  # it grows as we go
        for used in used_by(earning(ground) if through_calls else ground.goals):
            if used not in seen:
                seen.add(used)
                found.append(used)
    return found


def used_by(goals: Iterable[Goal]) -> Iterator[Ground]:
    """A goal that Z3 did not prove alone may use anything."""
    return (ground for goal in goals for ground in (goal.uses if goal.traced else known_at(goal)))


def users(proof: Proof) -> dict[Ground, list[Goal]]:
    """For each ground, the goals outside it whose proofs use it."""
    found: dict[Ground, list[Goal]] = {}
    for goal in proof.goals:
        for used in goal.uses:
            if used is not goal.ground:
                found.setdefault(used, []).append(goal)
    return found


def trusted(proof: Proof) -> list[Ground]:
    """What a function takes on trust, itself or through the functions whose contracts it uses."""
    needed = foundations(used_by(proof.essential_goals), through_calls=True)
    reached = {*needed, *proof.aims}
    callees = dict.fromkeys([proof, *(ground.callee for ground in needed if ground.callee)])
    admitted = [
        admission
        for callee in callees
        for admission in callee.admissions
        if admission.parent is None or not reached.isdisjoint(admission.lineage)
    ]
    return [ground for ground in needed if ground.trusted] + admitted


def unused_preconditions(proof: Proof) -> list[Ground]:
    if proof.admissions or not all(goal.traced for goal in proof.goals):
        return []
    used = set(used_by(proof.goals))
    return [precondition for precondition in proof.preconditions if precondition not in used]


def contradiction(proof: Proof, replay: Replay) -> list[Ground]:
    """The preconditions and assumptions that make a function hold whatever it claims. Mostly none."""
    if proof.admissions and not proof.postconditions and (proof.promises or proof.always_admits):
        return proof.admissions  # no way out is left
    if any(goal.obligation.goal is FALSE for goal in proof.postconditions):
        return []  # `ensures false` says that the preconditions are meant to contradict each other
    if not proof.preconditions and not trusted(proof):
        return []
    ends = proof.postconditions or [goal for goal in proof.goals if _is_unconditional(goal, proof)][-1:]
    budget = _CONTRADICTION_FLOOR + _CONTRADICTION_COST * max((goal.cost for goal in ends), default=0)
    entry = [(problem, None) for problem in proof.problems if problem.query.span == proof.span]
    for places in ([(goal.problem, goal) for goal in ends], entry):
        causes: list[Ground] = []
        for problem, goal in places:
            if not (outcome := replay.contradiction(problem, goal, budget)).holds:
                break
            causes += outcome.uses
        else:
            roots = foundations(causes, through_calls=False)
            if roots and not any(map(is_doubted, roots)):
                return [ground for ground in roots if _is_taken_as_given(ground)]
    return []


def _is_taken_as_given(ground: Ground) -> bool:
    return ground.kind == "precondition" or ground.trusted or bool(ground.callee and trusted(ground.callee))


def _is_unconditional(goal: Goal, proof: Proof) -> bool:
    """Whether every run of the function meets this goal, and it is no deliberate `assert(false)`."""
    branches = any(isinstance(premise, Assume) and premise.decides for premise in goal.obligation.path)
    hint = goal.hint
    supposes = hint and (hint.parent or hint.statement.kind in ("assert_forall", "macro"))
    own = goal.problem.query.span == proof.span
    return own and not branches and not supposes and goal.obligation.goal is not FALSE
