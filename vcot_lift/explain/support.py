"""What each goal rests on, and what follows from that: its status, the trust behind it, and vacuity."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

from vcot_lift.encoding.lowering import Assume, Join, Route, assumptions
from vcot_lift.encoding.sst import Position, position
from vcot_lift.explain.library import Library
from vcot_lift.explain.proofs import Goal, Ground, Proof
from vcot_lift.explain.replay import Replay
from vcot_lift.smt.terms import FALSE
from vcot_lift.toolchain.diagnostics import Diagnostic

# A contradiction that proves a goal is found about as fast as the goal's proof was.
_CONTRADICTION_COST = 2
_CONTRADICTION_FLOOR = 50_000


def blame(proofs: Collection[Proof], errors: Iterable[Diagnostic], library: Library) -> list[Position]:
    """Give each error to its function. It may also point at a callee or a trait, which is not to blame.

    Returns where those are that no failed query explains. They stopped Verus, which left functions unchecked.
    """
    failed = {library.item_at(position(span)) for _, span in library.rejected}
    stops = []
    for error in errors:
        spans = [Position(s.file, s.line, s.column, s.end_line, s.end_column) for s in error.primary_first]
        in_failed = [span for span in spans if library.item_at(span) in failed]
        stops += [] if in_failed else spans[:1]
        for proof in (proof for proof in proofs if proof.rejected or not in_failed):
            if any(proof.extent.holds(span.file, *span.start) for span in in_failed or spans[:1]):
                proof.errors.append(error)
    for problem in (problem for proof in proofs for problem in proof.problems if stops):
        for ground in (*problem.grounds.values(), *problem.axioms.values()):
            ground.abandoned = ground.unchecked
    return stops


def trace(proof: Proof, replay: Replay) -> None:
    """Prove each goal alone. Verus has the last word."""
    for goal in proof.goals:
        if goal.problem.is_bit_vector:
            goal.status, goal.traced = (
                "failed" if goal.problem.rejected else "proved",
                not goal.problem.rejected,
            )
            continue
        outcome = replay.alone(goal)
        goal.cost, goal.uses, goal.traced = outcome.cost, list(outcome.uses), outcome.holds
        # Verus stops after a few errors, so the replay may find more.
        holds = outcome.holds or not goal.problem.rejected
        goal.status = "proved" if holds else "unknown" if outcome.exhausted else "failed"
    for error in proof.errors:
        named = [g for g in proof.goals if _covers(g.at, error) and g.obligation.message == error.message]
        if not any(goal.status == "failed" for goal in named):
            for goal in named:
                goal.status = "failed"
    rejected = [problem.goals for problem in proof.problems if problem.rejected]
    for goals in rejected or ([proof.goals] if proof.errors else []):
        if all(goal.status == "proved" for goal in goals):  # as when they exceed the rlimit only together
            for goal in goals:
                goal.status = "unknown"
    for goal in proof.goals if proof.rejected and not proof.traced else ():
        if goal.status == "proved":  # it may rest on a failure, whose facts have no ground
            goal.status = "unknown"


def _covers(at: Position, error: Diagnostic) -> bool:
    return any(span.primary and at.holds(span.file, span.line, span.column) for span in error.spans)


def spread_doubt(proofs: Collection[Proof], replay: Replay) -> None:
    """Make conditional each goal that cannot do without something unproved."""
    goals = [goal for proof in proofs for goal in proof.goals]
    changed = True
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
    """Callers also rely on what no contract states, such as the invariants of the values that they get."""
    goals = earning(ground) + [
        goal for callee in ground.callees for goal in callee.goals if goal.hint is None
    ]
    return ground.abandoned or any(goal.status != "proved" for goal in goals)


def earning(ground: Ground) -> list[Goal]:
    """The goals that make what a ground says true."""
    return ground.goals + [goal for callee in ground.callees for goal in callee.conclusions]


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
    """A goal that holds, but that Z3 did not prove alone, may use anything."""
    goals = (goal for goal in goals if goal.status != "failed")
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
    callees = dict.fromkeys([proof, *(callee for ground in needed for callee in ground.callees)])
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


def dead_ends(proof: Proof, replay: Replay) -> dict[Ground, list[Ground]]:
    """The trusted calls and assumptions that no run of their branch or loop gets past, with the causes."""
    found = {}
    for problem in proof.problems:
        for assumed, ground in problem.grounds.items():
            if not isinstance(assumed, Assume) or ground in found or ground.states_absurdity:
                continue
            if ground.kind not in ("call", "assumption") or not _is_taken_as_given(ground):
                continue
            if not (
                path := next(filter(None, (_up_to(assumed, g.obligation.path) for g in problem.goals)), ())
            ):
                continue
            # A lemma may be called to refute its branch, so it is suspect only if it is absurd by itself.
            is_lemma = ground.kind == "call" and bool(ground.hint or ground.parent)
            aside = {
                g for g in problem.grounds.values() if is_lemma and (g.kind, g.trusted) != ("call", True)
            }
            aside.discard(ground)
            path = tuple(p for p in path if not (is_lemma and (isinstance(p, Join) or p.decides)))
            outcome = replay.absurdity(problem, path, aside, _CONTRADICTION_FLOOR)
            if (
                ground in outcome.uses
                and not replay.absurdity(problem, path[:-1], aside, _CONTRADICTION_FLOOR).holds
            ):
                roots = foundations(outcome.uses, through_calls=False)
                if not any(map(is_doubted, roots)):
                    found[ground] = list(filter(_is_taken_as_given, roots))
    return found


def _up_to(assumed: Assume, path: Route) -> Route:
    """The way to an assumption, which may lie in a finished branch. Empty if the path lacks it."""
    for n, premise in enumerate(path):
        if premise is assumed:
            return path[: n + 1]
        for route in premise.routes if isinstance(premise, Join) else ():
            if inside := _up_to(assumed, route):
                return path[:n] + inside
    return ()


def _is_taken_as_given(ground: Ground) -> bool:
    return ground.kind == "precondition" or ground.trusted or any(map(trusted, ground.callees))


def _is_unconditional(goal: Goal, proof: Proof) -> bool:
    """Whether every run of the function meets this goal, and it is no deliberate `assert(false)`."""
    branches = any(isinstance(premise, Assume) and premise.decides for premise in goal.obligation.path)
    hint = goal.hint
    supposes = hint and (hint.parent or hint.statement.kind in ("assert_forall", "macro"))
    own = goal.problem.query.span == proof.span
    return own and not branches and not supposes and goal.obligation.goal is not FALSE
