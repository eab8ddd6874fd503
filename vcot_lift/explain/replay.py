"""Put Verus's questions to Z3 again, with some of the source left out.

What is left out is absent from the formula, not switched off in it: a term that Z3 can still see can
still trigger a quantifier. No terms are made here, so a replay may run beside other work in a thread.
"""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from vcot_lift.encoding.log import Log, Query
from vcot_lift.encoding.lowering import Assume, Premise, Route
from vcot_lift.errors import ToolFailure
from vcot_lift.explain.proofs import Goal, Ground, Problem
from vcot_lift.smt import sexp
from vcot_lift.smt.terms import FALSE
from vcot_lift.solve.context import smt_text
from vcot_lift.solve.session import OutOfTime, Rejected, Solver, Verdict

# Nonlinear arithmetic can run for minutes on a small budget. Other search is ten times faster than this.
_UNITS_A_MILLISECOND = 300
_GRACE, _NEVER = 5000, 2**32 - 1  # milliseconds; a busy machine must not change a verdict
_STOPPED = re.compile("canceled|timeout")

# A free conjunct of each route. Z3 would rewrite `(or c (not c))` to true, and lose the triggers in `c`.
_ROUTE = "%%route"

_Wording = Callable[[Assume], str]


@dataclass(frozen=True)
class Outcome:
    """`cost` is in Z3's resource units, of which Verus's `--rlimit 1` allows three million."""

    holds: bool
    cost: int = 0
    exhausted: bool = False  # Z3 was stopped, and might have gone on to a proof
    uses: tuple[Ground, ...] = ()


class Replay(ExitStack):
    """It is quickest when asked in the order of Verus's logs."""

    def __init__(self, z3: Path, deadline: float) -> None:
        super().__init__()
        self._z3, self._deadline = z3, deadline
        self._sessions: dict[tuple[str, int], _Session] = {}
        self.callback(self._end_sessions)

    def whole(
        self, problem: Problem, gone: Collection[Ground] = (), budget: int = 0, seed: int = 0
    ) -> Outcome:
        """Whether all of a query holds once these hints are deleted."""

        def wording(assumed: Assume) -> str:
            ground = problem.grounds.get(assumed)
            return "true" if ground and ground.goes_with(gone) else smt_text(assumed.term)

        goals = [goal for goal in problem.goals if _stays(goal, gone)]
        if not goals or problem.is_bit_vector:
            return Outcome(True)
        given = [f"(assert {wording(given)})" for given in problem.given]
        return self._check(problem, [*given, f"(assert (not {_nested(goals, wording)}))"], budget, seed)

    def alone(self, goal: Goal, doubted: Collection[Ground] = ()) -> Outcome:
        """Whether one goal holds without the doubted grounds, and which others it then uses."""
        denial = f"(assert (not {smt_text(goal.obligation.goal)}))"
        # An assertion's proof assumes its premises. Only an invariant can rest on itself.
        around = [g for g in goal.ground.lineage if g.kind != "invariant"] if goal.ground else []
        return self._core(goal.problem, goal.obligation.path, [denial], doubted, around, 0)

    def contradiction(self, problem: Problem, goal: Goal | None, budget: int) -> Outcome:
        """Whether what is known at a goal, or on entry, is absurd. The goal lends only its terms."""
        if goal is None:
            return self.absurdity(problem, (), (), budget)
        mention = ["(declare-const %%either Bool)", f"(assert (= %%either {smt_text(goal.obligation.goal)}))"]
        return self._core(problem, goal.obligation.path, mention, (), (), budget)

    def absurdity(self, problem: Problem, path: Route, aside: Collection[Ground], budget: int) -> Outcome:
        """Whether a path is impossible, with some of its grounds set aside."""
        return self._core(problem, path, [], aside, (), budget)

    def _core(
        self,
        problem: Problem,
        path: Route,
        question: list[str],
        doubted: Collection[Ground],
        unnamed: Collection[Ground],
        budget: int,
    ) -> Outcome:
        names: dict[Ground, str] = {}

        def wording(assumed: Assume) -> str:
            ground, text = problem.grounds.get(assumed), smt_text(assumed.term)
            if ground is None or ground in unnamed:
                return text
            if ground in doubted:
                return "true"
            return f"(=> {names.setdefault(ground, f'%%ground{len(names)}')} {text})"

        known = [f"(assert {_text(premise, wording)})" for premise in (*problem.given, *path)]
        switches = [
            f"(declare-const {name} Bool)(assert (! {name} :named {name}%))" for name in names.values()
        ]
        named = {f"{name}%": ground for ground, name in names.items()}
        return self._check(problem, [*switches, *known, *question], budget, named=named)

    def _check(
        self,
        problem: Problem,
        commands: list[str],
        budget: int,
        seed: int = 0,
        named: Mapping[str, Ground] = {},
    ) -> Outcome:
        """A budget of 0 is Verus's own."""
        try:
            return self._session(problem, seed).check(problem.query, commands, budget, named)
        except OutOfTime:
            return Outcome(False, exhausted=True)
        except Rejected as rejection:
            raise ToolFailure(f"cannot replay the proof of {problem.query.function}: {rejection}") from None

    def _end_sessions(self) -> None:
        while self._sessions:
            self._sessions.popitem()[1].solver.close()

    def _session(self, problem: Problem, seed: int) -> _Session:
        if time.monotonic() >= self._deadline:
            raise OutOfTime
        query = problem.query
        # Queries with a prover of their own must not evict the theory of the function around them.
        session = self._sessions.get(key := (query.log.prover, seed))
        if session is None or session.log is not query.log or session.loaded > query.background:
            if session:
                session.solver.close()
            session = self._sessions[key] = _Session(Solver(self._z3, self._deadline), query.log, seed)
        session.load(problem)
        return session


class _Session:
    """One Z3 with the first `loaded` commands of a log."""

    def __init__(self, solver: Solver, log: Log, seed: int) -> None:
        self.solver, self.log, self.loaded = solver, log, 0
        self._axioms: dict[str, Ground] = {}
        self._seed, self._count = seed, 0
        solver.state(["(set-option :produce-unsat-cores true)"])

    def load(self, problem: Problem) -> None:
        commands = [command.text for command in self.log.commands[self.loaded : problem.query.background]]
        for n, text in enumerate(commands):
            if text in problem.axioms:
                self._axioms[name := f"%%axiom{len(self._axioms)}"] = problem.axioms[text]
                commands[n] = f"(assert (! {text.partition('assert')[2][:-1]} :named {name}))"
        if commands:
            reseed = [f"(set-option :smt.random_seed {self._seed})"] if self._seed else []
            self.solver.state([*commands, *reseed, "(push)(pop)"])  # a push takes the axioms in
            self.loaded = problem.query.background
            self._spent()

    def check(self, query: Query, commands: list[str], budget: int, named: Mapping[str, Ground]) -> Outcome:
        declarations = (
            f"(declare-const {_ROUTE} Bool)",
            *(c for c in query.preamble if sexp.head(c) != "assert"),
        )
        timeout = f"(set-option :timeout {budget // _UNITS_A_MILLISECOND + _GRACE if budget else _NEVER})"
        budget = min(filter(None, (budget, query.rlimit)), default=0)
        if self.solver.check(declarations, (*commands, timeout), budget) is not Verdict.UNSAT:
            stopped = _STOPPED.search(self.solver.ask("(get-info :reason-unknown)"))
            cost = self._spent()
            return Outcome(False, cost, exhausted=bool(stopped) or 0 < budget <= cost)
        cost, named = self._spent(), {**named, **self._axioms}
        core = re.findall(r"[^\s()|]+", self.solver.ask("(get-unsat-core)")) if named else ()
        return Outcome(True, cost, uses=tuple(ground for name, ground in named.items() if name in core))

    def _spent(self) -> int:
        """The resources used since the last call."""
        before, self._count = self._count, int(re.sub(r"\D", "", self.solver.ask("(get-info :rlimit)")))
        return self._count - before


def _stays(goal: Goal, gone: Collection[Ground]) -> bool:
    """The log has nothing of what follows `assert(false)`, so without it the place must still be absurd."""
    ground = goal.ground
    if ground and goal.obligation.goal is FALSE and goal.hint and goal.hint.statement.kind == "assert":
        ground = ground.parent
    return not (ground and ground.goes_with(gone))


def _text(premise: Premise, wording: _Wording) -> str:
    if isinstance(premise, Assume):
        return wording(premise)
    routes = (" ".join(_text(step, wording) for step in route) for route in premise.routes)
    return f"(or false {' '.join(f'(and {_ROUTE} {route})' for route in routes)})"


def _nested(goals: Iterable[Goal], wording: _Wording) -> str:
    """One formula for goals in program order, which says only once what their paths share."""
    pieces: list[str] = []
    entered: list[Premise] = []
    for goal in goals:
        path = goal.obligation.path
        while tuple(entered) != path[: len(entered)]:
            entered.pop()
            pieces.append("))")
        pieces += [f"(=> {_text(premise, wording)} (and true" for premise in path[len(entered) :]]
        pieces.append(smt_text(goal.obligation.goal))
        entered = list(path)
    return f"(and true {' '.join(pieces)}{'))' * len(entered)})"
