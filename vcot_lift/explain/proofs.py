"""A function's proof as goals to be shown, and the grounds in the source that they may rest on."""

from __future__ import annotations

from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from vcot_lift.encoding.log import Query
from vcot_lift.encoding.lowering import Assume, Obligation
from vcot_lift.encoding.sst import Position
from vcot_lift.explain.spelling import Declared, Mention
from vcot_lift.toolchain.diagnostics import Diagnostic
from vcot_lift.verus.syntax import Function
from vcot_lift.verus.syntax.hints import Hint, HintKind

GroundKind: TypeAlias = HintKind | Literal["precondition", "assumption", "lemma", "definition", "check"]
Status = Literal["proved", "failed", "conditional", "unknown"]


@dataclass(eq=False)
class Ground:
    """Something in the source that makes a fact known. A `check` is one of Verus's own, as for overflow."""

    kind: GroundKind
    at: Position
    hint: Hint | None = None
    parent: Ground | None = None  # the assertion whose proof holds it
    trusted: bool = False
    traced: bool = True  # we can tell which statements it makes
    goals: list[Goal] = field(default_factory=list, repr=False)  # what earns its fact
    callees: list[Proof] = field(default_factory=list, repr=False)  # those that earn a contract it brings in
    unchecked: bool = False  # Verus asked Z3 nothing about a body that should earn that contract,
    abandoned: bool = False  # perhaps because an error stopped it
    states_absurdity: bool = False  # that contract says that its preconditions are never met

    @property
    def lineage(self) -> Iterator[Ground]:
        """Itself, and the assertions around it."""
        ground: Ground | None = self
        while ground:
            yield ground
            ground = ground.parent

    def goes_with(self, gone: Container[Ground]) -> bool:
        return any(ground in gone for ground in self.lineage)


@dataclass(eq=False)
class Goal:
    """An obligation. Replay fills in its status, its cost and the grounds that its proof uses."""

    problem: Problem = field(repr=False)
    obligation: Obligation
    at: Position
    checked_at: Position  # for an invariant or a postcondition, the loop or the exit
    ground: Ground | None = None
    status: Status = "unknown"
    cost: int = 0
    traced: bool = False  # Z3 proved it alone, so `uses` is complete
    uses: list[Ground] = field(default_factory=list, repr=False)

    @property
    def is_postcondition(self) -> bool:
        return self.obligation.message == "postcondition not satisfied"

    @property
    def is_termination(self) -> bool:
        return self.obligation.message == "could not prove termination"

    @property
    def hint(self) -> Hint | None:
        return self.ground.hint if self.ground else None


@dataclass(eq=False)
class Problem:
    """One query. Its statements that have no ground only compute, branch or give types."""

    query: Query
    given: list[Assume]
    goals: list[Goal] = field(default_factory=list)
    grounds: dict[Assume | Obligation, Ground] = field(default_factory=dict)
    axioms: dict[str, Ground] = field(default_factory=dict)  # the crate's own, by their text in the log
    rejected: bool = False  # by Verus

    @property
    def is_bit_vector(self) -> bool:
        """Such a query stands alone, and is never replayed."""
        return self.query.log.prover == "bitvector"


@dataclass(eq=False)
class Proof:
    """What Verus asks about one function. `function` is None if a macro generates it."""

    name: str
    span: str  # of its own query, as opposed to those of its loops
    at: Position
    function: Function | None
    extent: Position  # all of the function
    declared: Declared | None = None
    mentions: list[Mention] = field(default_factory=list, repr=False)
    errors: list[Diagnostic] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    hints: list[Ground] = field(default_factory=list)
    preconditions: list[Ground] = field(default_factory=list)
    admissions: list[Ground] = field(default_factory=list)
    """Each `admit()` and `assume(false)`. Verus drops whatever follows one, so no query shows it."""
    always_admits: bool = False  # one of them stands outside every branch
    traced: bool = True  # every query could be tied to the source

    @property
    def goals(self) -> list[Goal]:
        return [goal for problem in self.problems for goal in problem.goals]

    @property
    def postconditions(self) -> list[Goal]:
        return [goal for goal in self.goals if goal.is_postcondition]

    @property
    def conclusions(self) -> list[Goal]:
        """What others rely on: the postconditions, and that it terminates. Failing those, anything."""
        relied_on = [goal for goal in self.goals if goal.is_postcondition or goal.is_termination]
        return relied_on if self.postconditions else self.goals

    @property
    def rejected(self) -> bool:
        return bool(self.errors) or any(problem.rejected for problem in self.problems)

    @property
    def holds(self) -> bool:
        """Whether it verifies, if the functions that it calls do."""
        return not self.rejected and all(goal.status in ("proved", "conditional") for goal in self.goals)

    @property
    def promises(self) -> bool:
        """Whether it has an `ensures`, of its own or from a trait."""
        clauses = self.function.clauses if self.function else []
        return any(clause.keyword == "ensures" for clause in clauses) or bool(self.postconditions)

    @property
    def aims(self) -> list[Ground]:
        """The hints that are no mere help: without `ensures`, assertions and calls that check something."""
        checks = [
            h for h in self.hints if h.kind == "assertion" or (h.kind == "call" and h.goals and not h.parent)
        ]
        return [] if self.promises else checks

    @property
    def essential_goals(self) -> list[Goal]:
        """Those that stay whichever hints go."""
        aims = set(self.aims)
        return [goal for goal in self.goals if goal.hint is None or goal.ground in aims]
