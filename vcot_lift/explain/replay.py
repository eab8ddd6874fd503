"""Put Verus's questions to Z3 again, with some of the source left out.

What is left out is absent from the formula, not switched off in it: a term that Z3 can still see can
still trigger a quantifier.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import ExitStack
from typing import NamedTuple

from vcot_lift.encoding.log import Backend, Query
from vcot_lift.encoding.lowering import Assume, Obligation, Premise, Route
from vcot_lift.encoding.relevance import background
from vcot_lift.errors import ToolFailure
from vcot_lift.smt.terms import FALSE, Term
from vcot_lift.solve.context import smt_text
from vcot_lift.solve.process import Rejected
from vcot_lift.solve.session import OutOfTime, Result, Session, Solver
from vcot_lift.vc.callgraph import CallGraph
from vcot_lift.vc.origins import Origin
from vcot_lift.vc.program import QueryVc

# Nonlinear arithmetic can run for minutes on a small budget. Other search is ten times faster than this.
_UNITS_A_SECOND = 300_000
_GRACE = 5  # seconds; a busy machine must not change a verdict
_MOST_SESSIONS = 8  # each is a process

# A free conjunct of each route. Z3 would rewrite `(or c (not c))` to true, and lose the triggers in `c`.
_ROUTE = "route?"

_Wording = Callable[[Assume], str]


class Outcome(NamedTuple):
    result: Result
    cost: int = 0
    uses: tuple[Origin, ...] = ()

    @property
    def holds(self) -> bool:
        return self.result is Result.PROVED


class _Loaded(NamedTuple):
    session: Session
    axioms: dict[str, Origin]  # by their names in a core
    close: Callable[[], None]


class Rechecker(ExitStack):
    """Use one for each function. Its sessions are its own, so no other function sways its answers."""

    def __init__(self, solver: Solver, graph: CallGraph) -> None:
        super().__init__()
        self._solver, self._graph = solver, graph
        self._loaded: dict[tuple[Query, int], _Loaded] = {}  # the latest used comes last

    def whole(self, vc: QueryVc, gone: Collection[Origin] = (), budget: int = 0, seed: int = 0) -> Outcome:
        """Whether all of a query holds once these hints are deleted."""

        def wording(assumed: Assume) -> str:
            origin = self._graph.origins.get(assumed)
            return "true" if origin and origin.goes_with(gone) else smt_text(assumed.term)

        kept = [obligation for obligation in vc.obligations if self._stays(obligation, gone)]
        if not kept or vc.query.log.backend is Backend.BIT_VECTOR:  # such a query stands alone
            return Outcome(Result.PROVED)
        given = [f"(assert {wording(given)})" for given in vc.given]
        return self._check(vc.query, [*given, f"(assert (not {_nested(kept, wording)}))"], budget, seed)

    def alone(self, obligation: Obligation, doubted: Collection[Origin] = ()) -> Outcome:
        """Whether one obligation holds without the doubted origins, and which others it then uses."""
        denial, own = f"(assert (not {smt_text(obligation.goal)}))", self._graph.origins.get(obligation)
        # An assertion's proof assumes its premises. Only an invariant can rest on itself.
        around = [origin for origin in own.lineage if origin.kind != "invariant"] if own else []
        return self._core(obligation.query, obligation.path, [denial], doubted, around, 0)

    def absurdity(
        self, query: Query, path: Route, budget: int, aside: Collection[Origin] = (), lent: Term | None = None
    ) -> Outcome:
        """Whether a path is impossible, with some origins set aside. The `lent` formula only gives terms."""
        mention = ["(declare-const either? Bool)", f"(assert (= either? {smt_text(lent)}))"] if lent else []
        return self._core(query, path, mention, aside, (), budget)

    def _stays(self, obligation: Obligation, gone: Collection[Origin]) -> bool:
        """The log has nothing of what follows `assert(false)`, so without it the place must be absurd too."""
        origin = self._graph.origins.get(obligation)
        if origin and obligation.goal is FALSE and origin.hint and origin.hint.statement.kind == "assert":
            origin = origin.parent
        return not (origin and origin.goes_with(gone))

    def _core(
        self,
        query: Query,
        path: Route,
        question: list[str],
        doubted: Collection[Origin],
        unnamed: Collection[Origin],
        budget: int,
    ) -> Outcome:
        names: dict[Origin, str] = {}

        def wording(assumed: Assume) -> str:
            origin, text = self._graph.origins.get(assumed), smt_text(assumed.term)
            if origin is None or origin in unnamed:
                return text
            if origin in doubted:
                return "true"
            return f"(=> {names.setdefault(origin, f'origin?{len(names)}')} {text})"

        known = [f"(assert {_text(premise, wording)})" for premise in (*self._graph.vcs[query].given, *path)]
        switches = [
            f"(declare-const {name} Bool)(assert (! {name} :named {name}?))" for name in names.values()
        ]
        named = {f"{name}?": origin for origin, name in names.items()}
        return self._check(query, [*switches, *known, *question], budget, named=named)

    def _check(
        self, query: Query, commands: list[str], budget: int, seed: int = 0, named: Mapping[str, Origin] = {}
    ) -> Outcome:
        """A budget of 0 is Verus's own."""
        declarations = (f"(declare-const {_ROUTE} Bool)", *query.declarations)
        seconds = budget and budget / _UNITS_A_SECOND + _GRACE
        budget = min(filter(None, (budget, query.rlimit)), default=0)
        try:
            session, axioms, _ = self._session(query, seed)
            answer, named = session.check(declarations, tuple(commands), budget, seconds), {**named, **axioms}
            core = session.core() if answer.proved and named else ()
        except OutOfTime:
            return Outcome(Result.EXHAUSTED)
        except Rejected as rejection:
            raise ToolFailure(f"cannot replay the proof of {query.function}: {rejection}") from None
        return Outcome(*answer, tuple(origin for name, origin in named.items() if name in core))

    def _session(self, query: Query, seed: int) -> _Loaded:
        key = (query, seed)
        loaded = self._loaded[key] = self._loaded.pop(key) if key in self._loaded else self._load(*key)
        if len(self._loaded) > _MOST_SESSIONS:
            next(iter(self._loaded.values())).close()
        return loaded

    def _load(self, query: Query, seed: int) -> _Loaded:
        origins, axioms, commands = self._graph.axioms(query.log), dict[str, Origin](), list[str]()
        for command in background(query):
            if command in origins:
                axioms[name := f"axiom?{len(axioms)}"] = origins[command]
                commands.append(f"(assert (! {command.text.partition('assert')[2][:-1]} :named {name}))")
            else:
                commands.append(command.text)
        commands += [f"(set-option :smt.random_seed {seed})"] if seed else []
        stack = self.enter_context(ExitStack())
        session = stack.enter_context(self._solver.session(commands, "unsat-cores"))
        stack.callback(self._loaded.__delitem__, (query, seed))
        return _Loaded(session, axioms, stack.close)


def _text(premise: Premise, wording: _Wording) -> str:
    if isinstance(premise, Assume):
        return wording(premise)
    routes = (" ".join(_text(step, wording) for step in route) for route in premise.routes)
    return f"(or false {' '.join(f'(and {_ROUTE} {route})' for route in routes)})"


def _nested(obligations: Iterable[Obligation], wording: _Wording) -> str:
    """One formula for obligations in program order, which says only once what their paths share."""
    pieces: list[str] = []
    entered: list[Premise] = []
    for obligation in obligations:
        path = obligation.path
        while tuple(entered) != path[: len(entered)]:
            entered.pop()
            pieces.append("))")
        pieces += [f"(=> {_text(premise, wording)} (and true" for premise in path[len(entered) :]]
        pieces.append(smt_text(obligation.goal))
        entered = list(path)
    return f"(and true {' '.join(pieces)}{'))' * len(entered)})"
