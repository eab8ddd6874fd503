"""What each obligation rests on, and what follows from that: its status, and the trust behind it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from vcot_lift.encoding.log import Backend, Query
from vcot_lift.encoding.lowering import Obligation
from vcot_lift.encoding.positions import Position, position
from vcot_lift.explain.replay import Rechecker
from vcot_lift.solve.session import Result, Solver
from vcot_lift.toolchain.diagnostics import Diagnostic
from vcot_lift.vc.callgraph import CallGraph
from vcot_lift.vc.origins import Origin, Provenance

ProofStatus = Literal["proved", "failed", "conditional", "unknown"]


class Trace(NamedTuple):
    """What replaying one obligation shows."""

    status: ProofStatus
    cost: int = 0
    uses: tuple[Origin, ...] | None = None  # None unless Z3 proved it alone


class Blame(NamedTuple):
    """What Verus holds against a program."""

    errors: Mapping[Provenance, list[Diagnostic]]  # of each function that it rejects
    queries: frozenset[Query]  # that failed
    stops: list[Position]  # errors that no failed query explains. They left functions unchecked.


def blame(graph: CallGraph) -> Blame:
    """Give each error to its function. It may also point at a callee or a trait, which is not to blame."""
    program, rejected = graph.program, graph.program.logs.rejected
    queries = frozenset(query for query in graph.vcs if (query.function, query.span) in rejected)
    errors = {
        p: list[Diagnostic]() for p in graph.reached if any(v.query in queries for v in p.function.queries)
    }
    failed, stops = {program.item_at(position(span)) for _, span in rejected}, []
    for error in program.capture.errors:
        spans = [Position(s.file, s.line, s.column, s.end_line, s.end_column) for s in error.primary_first]
        in_failed = [span for span in spans if program.item_at(span) in failed]
        stops += [] if in_failed else spans[:1]
        for proof in list(errors) if in_failed else graph.reached:
            if any(map(proof.extent.holds_start, in_failed or spans[:1])):
                errors.setdefault(proof, []).append(error)
    return Blame(errors, queries, stops)


def trace(proof: Provenance, blamed: Blame, rechecker: Rechecker) -> dict[Obligation, Trace]:
    """Prove each obligation alone. Verus has the last word."""
    traces = {o: _trace(o, o.query in blamed.queries, rechecker) for o in proof.obligations}
    if proof not in blamed.errors:
        return traces
    statuses = {obligation: found.status for obligation, found in traces.items()}
    for error in blamed.errors[proof]:
        named = [
            o for o, (at, _) in proof.locations.items() if _covers(at, error) and o.message == error.message
        ]
        if not any(statuses[obligation] == "failed" for obligation in named):
            statuses |= dict.fromkeys(named, "failed")
    rejected = [vc.obligations for vc in proof.function.queries if vc.query in blamed.queries]
    for together in rejected or [proof.obligations]:
        if all(statuses[o] == "proved" for o in together):  # as when they exceed the rlimit only together
            statuses |= dict.fromkeys(together, "unknown")
    if not proof.traced:  # anything may rest on a failure, whose facts have no origin
        statuses |= {o: "unknown" for o, status in statuses.items() if status == "proved"}
    return {obligation: found._replace(status=statuses[obligation]) for obligation, found in traces.items()}


def _trace(obligation: Obligation, rejected: bool, rechecker: Rechecker) -> Trace:
    if obligation.query.log.backend is Backend.BIT_VECTOR:
        return Trace("failed") if rejected else Trace("proved", uses=())
    result, cost, uses = rechecker.alone(obligation)
    if result is Result.PROVED:
        return Trace("proved", cost, uses)
    # Verus stops after a few errors, so the replay may find more.
    return Trace("proved" if not rejected else "unknown" if result is Result.EXHAUSTED else "failed", cost)


def _covers(at: Position, error: Diagnostic) -> bool:
    return any(span.primary and at.holds(span.file, span.line, span.column) for span in error.spans)


@dataclass(frozen=True)
class Support:
    """The traces of some functions, read along the call graph."""

    graph: CallGraph
    blamed: Blame
    traces: Mapping[Obligation, Trace]

    @staticmethod
    def of(graph: CallGraph, solver: Solver) -> Support:
        """For every function in the graph, since doubt and trust may come from any callee."""
        blamed, traces = blame(graph), dict[Obligation, Trace]()
        for proof in graph.reached:
            with Rechecker(solver, graph) as rechecker:
                traces |= trace(proof, blamed, rechecker)
        support = Support(graph, blamed, traces)
        while changed := dict(support._doubts(solver)):
            support = replace(support, traces={**support.traces, **changed})
        return support

    def _doubts(self, solver: Solver) -> Iterator[tuple[Obligation, Trace]]:
        """What uses something unproved must do without it, or else is conditional."""
        for obligation, found in self.traces.items():
            if found.status == "proved" and any(map(self.is_doubted, self.used_by([obligation]))):
                doubted = set(filter(self.is_doubted, self.graph.known_at(obligation)))
                with Rechecker(solver, self.graph) as rechecker:
                    outcome = rechecker.alone(obligation, doubted)
                if outcome.holds and not any(map(self.is_doubted, outcome.uses)):
                    yield obligation, found._replace(uses=outcome.uses)
                else:
                    yield obligation, found._replace(status="conditional")

    def is_doubted(self, origin: Origin) -> bool:
        """Callers also rely on what no contract states, such as the invariants of the values they get."""
        if not self.blamed.errors and not self.blamed.stops:
            return False
        graph = self.graph
        unstated = [
            o for callee in graph.callees(origin) for o in callee.obligations if not callee.hint_of(o)
        ]
        abandoned = bool(self.blamed.stops) and any(g.unchecked for g in graph.guarantees(origin))
        return abandoned or any(self.traces[o].status != "proved" for o in graph.earning(origin) + unstated)

    def holds(self, proof: Provenance) -> bool:
        """Whether it verifies, if the functions that it calls do."""
        return proof not in self.blamed.errors

    def are_traced(self, obligations: Iterable[Obligation]) -> bool:
        return all(self.traces[obligation].uses is not None for obligation in obligations)

    def used_by(self, obligations: Iterable[Obligation]) -> Iterator[Origin]:
        """An obligation that holds, but that Z3 did not prove alone, may use anything."""
        for obligation in obligations:
            status, _, uses = self.traces[obligation]
            if status != "failed":
                yield from self.graph.known_at(obligation) if uses is None else uses

    def foundations(self, origins: Iterable[Origin], *, through_calls: bool) -> list[Origin]:
        """These origins, those that their own proofs use, and so on."""
        found = list(dict.fromkeys(origins))
        seen = set(found)
        for origin in found:  # it grows as we go
            for used in self.used_by((self.graph.earning if through_calls else self.graph.checks)(origin)):
                if used not in seen:
                    seen.add(used)
                    found.append(used)
        return found

    def users(self, proof: Provenance) -> dict[Origin, list[Obligation]]:
        """For each origin, the obligations outside it whose proofs use it."""
        found: dict[Origin, list[Obligation]] = {}
        for obligation in proof.obligations:
            for used in self.traces[obligation].uses or ():
                if used is not proof.origins.get(obligation):
                    found.setdefault(used, []).append(obligation)
        return found

    def trusted(self, proof: Provenance) -> list[Origin]:
        """What a function takes on trust, itself or through the functions whose contracts it uses."""
        needed = self.foundations(self.used_by(proof.essential), through_calls=True)
        reached = {*needed, *proof.aims}
        callees = dict.fromkeys(
            [proof, *(callee for origin in needed for callee in self.graph.callees(origin))]
        )
        admitted = [
            admission
            for callee in callees
            for admission in callee.admissions
            if admission.parent is None or admission.goes_with(reached)
        ]
        return [*filter(self.graph.is_trusted, needed), *admitted]

    def unused_preconditions(self, proof: Provenance) -> list[Origin]:
        if proof.admissions or not self.are_traced(proof.obligations):
            return []
        used = set(self.used_by(proof.obligations))
        return [precondition for precondition in proof.preconditions if precondition not in used]
