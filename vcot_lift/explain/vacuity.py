"""Find proofs that hold only because what they take as given is contradictory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from vcot_lift.encoding.log import Query
from vcot_lift.encoding.lowering import Assume, Join, Obligation, Route
from vcot_lift.explain.replay import Rechecker
from vcot_lift.explain.support import Support
from vcot_lift.smt.terms import FALSE, Term
from vcot_lift.vc.origins import Origin, Provenance
from vcot_lift.vc.program import QueryVc

# A contradiction that proves an obligation is found about as fast as its proof was.
_COST_FACTOR = 2
_LEAST_BUDGET = 50_000


@dataclass(frozen=True)
class Vacuity:
    proof: Provenance
    support: Support
    rechecker: Rechecker

    def contradiction(self) -> list[Origin]:
        """The preconditions and assumptions that make the function hold whatever it claims. Mostly none."""
        proof, support = self.proof, self.support
        if proof.admissions and not proof.postconditions and (proof.promises or proof.always_admits):
            return list(proof.admissions)  # no way out is left
        if any(obligation.goal is FALSE for obligation in proof.postconditions):
            return []  # `ensures false` says that the preconditions are meant to contradict each other
        if not proof.preconditions and not support.trusted(proof):
            return []
        ends = proof.postconditions or [*filter(self._is_unconditional, proof.obligations)][-1:]
        budget = _LEAST_BUDGET + _COST_FACTOR * max((support.traces[end].cost for end in ends), default=0)
        entry: list[tuple[Query, Route, Term | None]] = [(proof.main.query, (), None)]
        for places in ([(end.query, end.path, end.goal) for end in ends], entry):
            uses: list[Origin] = []
            for query, path, goal in places:
                if not (outcome := self.rechecker.absurdity(query, path, budget, lent=goal)).holds:
                    break
                uses += outcome.uses
            else:
                if (causes := self._causes(uses)) is not None:
                    return causes
        return []

    def dead_ends(self) -> dict[Origin, list[Origin]]:
        """The trusted calls and assumptions that no run of their branch or loop gets past, and why."""
        found = {}
        for vc, origin, path in self._suspects():
            if origin not in found and (causes := self._dead_end(vc, origin, path)) is not None:
                found[origin] = causes
        return found

    def _suspects(self) -> Iterator[tuple[QueryVc, Origin, Route]]:
        for vc in self.proof.function.queries:
            for assumed in vc.statements:
                origin = self.proof.origins.get(assumed)
                if not (isinstance(assumed, Assume) and origin and origin.kind in ("call", "assumption")):
                    continue
                meant = any(guarantee.states_absurdity for guarantee in self.support.graph.guarantees(origin))
                paths = filter(None, (_up_to(assumed, obligation.path) for obligation in vc.obligations))
                if not meant and self._is_taken_as_given(origin) and (path := next(paths, ())):
                    yield vc, origin, path

    def _dead_end(self, vc: QueryVc, origin: Origin, path: Route) -> list[Origin] | None:
        aside, is_trusted = set[Origin](), self.support.graph.is_trusted
        # A lemma may be called to refute its branch, so it is suspect only if it is absurd by itself.
        if origin.kind == "call" and (origin.hint or origin.parent):
            aside = {o for o in self.proof.origins_in(vc) - {origin} if o.kind != "call" or not is_trusted(o)}
            path = tuple(premise for premise in path if isinstance(premise, Assume) and not premise.decides)
        uses = self.rechecker.absurdity(vc.query, path, _LEAST_BUDGET, aside).uses
        if origin not in uses or self.rechecker.absurdity(vc.query, path[:-1], _LEAST_BUDGET, aside).holds:
            return None
        return self._causes(uses)

    def _causes(self, uses: Iterable[Origin]) -> list[Origin] | None:
        """None if the contradiction may be the fault of a failed proof."""
        roots = self.support.foundations(uses, through_calls=False)
        if not roots or any(map(self.support.is_doubted, roots)):
            return None
        return list(filter(self._is_taken_as_given, roots))

    def _is_taken_as_given(self, origin: Origin) -> bool:
        graph = self.support.graph
        given = origin.kind == "precondition" or graph.is_trusted(origin)
        return given or any(map(self.support.trusted, graph.callees(origin)))

    def _is_unconditional(self, obligation: Obligation) -> bool:
        """Whether every run of the function meets it, and it is no deliberate `assert(false)`."""
        branches = any(isinstance(premise, Assume) and premise.decides for premise in obligation.path)
        hint = self.proof.hint_of(obligation)
        supposes = hint and (hint.parent or hint.statement.kind in ("assert_forall", "macro"))
        own = obligation.query is self.proof.main.query
        return own and not branches and not supposes and obligation.goal is not FALSE


def _up_to(assumed: Assume, path: Route) -> Route:
    """The way to an assumption, which may lie in a finished branch. Empty if the path lacks it."""
    for n, premise in enumerate(path):
        if premise is assumed:
            return path[: n + 1]
        for route in premise.routes if isinstance(premise, Join) else ():
            if inside := _up_to(assumed, route):
                return path[:n] + inside
    return ()
