"""SpecMind's loop: probe, submit, remember, and keep the best submission."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Literal

from vcot_lift.evaluate.evaluator import Predicate
from vcot_lift.evaluate.values import Values
from vcot_lift.spec.generate import near_outputs
from vcot_lift.spec.harness import Failure, Outcome
from vcot_lift.spec.mutants import Implementation
from vcot_lift.spec.suite import Case
from vcot_lift.spec.target import SpecTarget

EXTRA_TURNS = 4
_CALLS_VARIED = 20


@dataclass(frozen=True)
class Feedback:
    """What the tests say of one clause. It is correct when it has no `fault`."""

    clause: str
    fault: str | None = None
    rejects: frozenset[Implementation] = frozenset()
    rejects_near: frozenset[int] = frozenset()
    """The positions of the `Examples.near` that it rejects. They guide, and count for no score."""

    @property
    def constrains(self) -> bool:
        """Whether it rejects some output for a valid input, which no tautology does."""
        return bool(self.rejects or self.rejects_near)


@dataclass(frozen=True)
class Move:
    """A probe only gathers feedback. A submission may become the answer."""

    kind: Literal["probe", "submit", "stop"]
    clauses: Sequence[str] = ()
    reasoning: str = ""


@dataclass(frozen=True)
class Turn:
    move: Move
    feedback: list[Feedback]
    completeness: float | None
    """The percentage of the mutants that it rejects, if it is a correct submission."""


@dataclass
class History:
    """All that a proposer is told."""

    threshold: float
    turns_left: int
    turns: list[Turn] = field(default_factory=list)
    best: Turn | None = None
    uncaught: str | None = None
    """In a hard case, a mutant that the best submission lets through, with a call that shows it."""

    @property
    def best_score(self) -> float:
        return self.best.completeness or 0.0 if self.best else -1.0


Proposer = Callable[[History], Move]


class Examples:
    """Real calls, and the calls on which each mutant gives another output.

    A postcondition sees only outputs. So a mutant counts only if it gives a wrong one: those that never
    differ are `equivalent`, and those that differ only by panicking or not ending are `only_failing`.
    """

    def __init__(
        self,
        target: SpecTarget,
        outcomes: Mapping[Case, Sequence[Outcome]],
        mutants: Sequence[Implementation],
    ) -> None:
        self.target = target
        self.calls: list[tuple[Values, Values]] = [(case.input, case.output or ()) for case in outcomes]
        self.wrong: dict[Implementation, list[tuple[Values, Values]]] = {}
        self.near: list[Values] = [
            input_ + near
            for input_, output in self.calls[:: 1 + len(self.calls) // _CALLS_VARIED]
            for near in near_outputs(target.outputs, output)
        ]
        """Some inputs, each followed by outputs that are almost right."""
        self.equivalent = self.only_failing = 0
        for position, mutant in enumerate(mutants):
            differing = [
                (case.input, theirs[position]) for case, theirs in outcomes.items() if position in case.kills
            ]
            if wrong := [(input_, output) for input_, output in differing if not isinstance(output, Failure)]:
                self.wrong[mutant] = wrong
            self.equivalent += not differing
            self.only_failing += bool(differing) and not wrong

    def show(self, input_: Values, output: Values) -> str:
        return f"{self.target.inputs.to_rust(input_)} gives {self.target.outputs.to_rust(output)}"

    def check(self, clause: str, holds: Predicate | str) -> Feedback:
        if isinstance(holds, str):
            return Feedback(clause, f"Verus refuses it: {holds}")
        for input_, output in self.calls:
            if not (answer := holds(input_ + output)):
                problem = "false" if answer is False else "unspecified, or too costly to decide,"
                return Feedback(clause, f"it is {problem} when {self.show(input_, output)}")
        near = frozenset(position for position, call in enumerate(self.near) if holds(call) is False)
        return Feedback(clause, None, self.rejected_by(holds), near)

    def rejected_by(self, holds: Predicate) -> frozenset[Implementation]:
        return frozenset(m for m, calls in self.wrong.items() if any(holds(i + o) is False for i, o in calls))


def search(
    propose: Proposer,
    test: Callable[[Sequence[str]], list[Feedback]],
    examples: Examples,
    random: Random,
    threshold: float,
    budget: int,
) -> History:
    """Let `propose` play until it stops, reaches `threshold`, or has used `budget` and the extra turns."""
    history = History(threshold, budget)
    while history.best_score < threshold and len(history.turns) < budget + EXTRA_TURNS:
        is_hard = len(history.turns) >= budget
        history.turns_left = budget + EXTRA_TURNS * is_hard - len(history.turns)
        if is_hard:
            history.uncaught = _uncaught(history.best, examples, random)
        if (move := propose(history)).kind == "stop":
            break
        feedback = test(move.clauses)
        counts = move.kind == "submit" and bool(feedback) and not any(item.fault for item in feedback)
        completeness = 100 * len(_rejected(feedback)) / max(1, len(examples.wrong)) if counts else None
        history.turns.append(turn := Turn(move, feedback, completeness))
        if completeness is not None and completeness > history.best_score:
            history.best = turn if any(item.constrains for item in feedback) else history.best
    return history


def _rejected(feedback: Sequence[Feedback]) -> frozenset[Implementation]:
    return frozenset().union(*(item.rejects for item in feedback))


def _uncaught(best: Turn | None, examples: Examples, random: Random) -> str | None:
    rejected = _rejected(best.feedback if best else [])
    if not (remaining := [mutant for mutant in examples.wrong if mutant not in rejected]):
        return None
    mutant = random.choice(remaining)
    return f"{mutant.body}\nWith this body, {examples.show(*examples.wrong[mutant][0])}"
