"""Read the proofs of a program: give each statement of each query the ground that it comes from."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

from vcot_lift.decompile.points import Body
from vcot_lift.decompile.program import Program
from vcot_lift.decompile.sites import Site
from vcot_lift.decompile.symbols import rust_path
from vcot_lift.explain.proofs import Goal, Ground, GroundKind, Problem, Proof
from vcot_lift.smt import sexp
from vcot_lift.smt.log import Log, Query
from vcot_lift.smt.obligations import Assume, Obligation, statements
from vcot_lift.smt.terms import FALSE
from vcot_lift.verus.capture import Capture
from vcot_lift.verus.gaps import enclosing
from vcot_lift.verus.hints import Hint, hints_of, is_trusted
from vcot_lift.verus.items import all_items
from vcot_lift.verus.lexer import leaves
from vcot_lift.verus.sst import Position, position
from vcot_lift.verus.syntax import Function, Source, Span, Statement, walk

_FUEL = re.compile(r"\(fuel_bool fuel%([^\s()]+)\)")
_ADMISSIONS = (["admit", "(", ")"], ["assume", "(", "false", ")"])
_NOWHERE = Position("", 0, 0, 0, 0)


class Library(Program):
    """A program whose proofs are read when first asked for, each with those of the functions it calls."""

    def __init__(self, capture: Capture, folder: Path) -> None:
        super().__init__(capture, folder)
        self.proofs: dict[str, Proof] = {}
        self._lemmas: dict[Log, dict[str, Ground]] = {}

    def queries(self) -> Iterator[Query]:
        return iter(self._queries)

    def read(self, wanted: Callable[[Query], bool]) -> list[Proof]:
        """The wanted proofs, in the order in which Verus checked them."""
        names = list(dict.fromkeys(query.function for query in self._queries if wanted(query)))
        calls: list[tuple[Ground, str]] = []
        pending = names[::-1]
        while pending:
            if (name := pending.pop()) not in self.proofs:
                proof = self.proofs[name] = _Reader(self, self._queries_of[name]).proof
                for problem in proof.problems:
                    for ground in (*problem.grounds.values(), *problem.lemmas.values()):
                        if callee := self._names.get(self.function_at(ground.declared)):
                            calls.append((ground, callee))
                            pending.append(callee)
        for ground, callee in calls:
            ground.callee = self.proofs[callee]
        self.proofs = {name: self.proofs[name] for name in self._queries_of if name in self.proofs}
        return [self.proofs[name] for name in names]

    def function_at(self, at: Position | None) -> Function | None:
        if at is None or at.file not in self.capture.sources:
            return None
        return self.source(at.file).function_at(self.span(at).start)

    def span(self, at: Position) -> Span:
        source = self.source(at.file)
        return Span(source.offset(at.line, at.column), source.offset(at.end_line, at.end_column))

    def text(self, at: Position) -> str:
        """What stands there, on one line. A library's source is not at hand."""
        if at.file not in self.capture.sources:
            return ""
        start, end = self.span(at)
        return " ".join(self.source(at.file).text[start:end].split())

    def trusts(self, at: Position | None) -> bool:
        """Whether the crate itself declares, without proof, the contract that stands there."""
        if at is None or at.file not in self.capture.sources:
            return False
        start, items = self.span(at).start, all_items(self.source(at.file).items)
        return any(item.start <= start < item.end and not item.members and is_trusted(item) for item in items)

    def declared(self, log: Log, symbol: str) -> Position | None:
        return self._sst(log.name).declared_at(rust_path(symbol))

    def stating(self, log: Log, axiom: str) -> Position | None:
        """Where the broadcast lemma stands that an axiom of the log comes from."""
        fuel = _FUEL.search(axiom)
        return self.declared(log, fuel[1]) if fuel else None

    def lemmas(self, log: Log) -> dict[str, Ground]:
        if log not in self._lemmas:
            axioms = (c.text for c in log.commands if c.section == "Broadcast" and c.owner[:6] != "vstd::")
            self._lemmas[log] = {
                axiom: Ground("lemma", at, trusted=self.trusts(at), declared=at)
                for axiom in axioms
                if (at := self.stating(log, axiom))
            }
        return self._lemmas[log]

    @cached_property
    def _queries(self) -> list[Query]:
        return list(super().queries())

    @cached_property
    def _queries_of(self) -> dict[str, list[Query]]:
        grouped: dict[str, list[Query]] = {}
        for query in self._queries:
            grouped.setdefault(query.function, []).append(query)
        return grouped

    @cached_property
    def _names(self) -> dict[Function | None, str]:
        return {found[1]: query.function for query in self._queries if (found := self.function(query))}


class _Reader:
    def __init__(self, library: Library, queries: list[Query]) -> None:
        self._library = library
        self._hints: dict[Hint | None, Ground] = {}
        self._others: dict[tuple[GroundKind, Position], Ground] = {}
        self._assumes: dict[tuple[str, int, int], Position] = {}  # by where each starts
        found = next(filter(None, map(library.function, queries)), None)
        # A function's own query starts at its signature, before those of its loops and assertions.
        at, span = min((position(query.span) or _NOWHERE, query.span) for query in queries)
        self.proof = Proof(queries[0].function, span, at, found and found[1])
        if found:
            self._read_source(found[0], library.source(found[0]), found[1])
        self.proof.problems = [self._problem(query) for query in queries]

    def _read_source(self, file: str, source: Source, function: Function) -> None:
        for hint in hints_of(function):
            at = position_of(file, source, hint.span)
            self._hints[hint] = Ground(hint.kind, at, hint, self._hints.get(hint.parent))
        self.proof.hints = list(self._hints.values())
        for statement in walk(function.body) if function.body else ():
            at = position_of(file, source, Span(statement.start, statement.end))
            if _admits(statement):
                self.proof.admissions.append(Ground("assumption", at, None, self._hint_at(at), trusted=True))
                kinds = {block.kind for block in enclosing(statement.block)}
                self.proof.always_admits |= kinds <= {"function", "proof", "plain"}
            elif statement.kind == "assume":
                self._assumes[at[:3]] = at

    def _problem(self, query: Query) -> Problem:
        whole = position(query.span) or _NOWHERE
        if query.log.prover == "bitvector":  # it has no context: one goal, which nothing else can affect
            problem = Problem(query, [])
            obligation = Obligation(query, next(iter(query.messages), ""), FALSE, ())
            self._add_goal(problem, obligation, whole, whole, self._hint_at(whole))
            return problem
        problem = Problem(query, list(map(Assume, query.given)), lemmas=self._library.lemmas(query.log))
        found = statements(query)
        body = self._library.body(query, found)
        self.proof.traced &= body is not None
        if body and query.span not in body.outline.loops:
            self._read_preconditions(problem, body)
        sites = [body.site(statement) if body else None for statement in found]
        places = [site.clause or site.at if site else None for site in sites]
        for statement, site, at, hint in zip(found, sites, places, self._owners(places), strict=True):
            ground = self._ground(problem, statement, site, at, hint) if site and at else hint
            if isinstance(statement, Obligation):
                checked_at = self._ours(site.at if site else None) or (hint.at if hint else whole)
                self._add_goal(problem, statement, self._ours(at) or checked_at, checked_at, ground)
            elif ground:
                problem.grounds[statement] = ground
        return problem

    def _add_goal(
        self, problem: Problem, obligation: Obligation, at: Position, checked: Position, ground: Ground | None
    ) -> None:
        problem.goals.append(goal := Goal(problem, obligation, at, checked, ground))
        if ground:
            problem.grounds[obligation] = ground
            ground.goals.append(goal)

    def _read_preconditions(self, problem: Problem, body: Body) -> None:
        """They are the last things that a function's own query is given."""
        spans = [position(sexp.show(sexp.items(e)[1])) for e in sexp.items(body.outline.check[":reqs"])]
        for given, at in reversed(list(zip(reversed(problem.given), reversed(spans), strict=False))):
            problem.grounds[given] = Ground("precondition", at or self.proof.at)
            self.proof.preconditions.append(problem.grounds[given])

    def _ground(
        self, problem: Problem, statement: Assume | Obligation, site: Site, at: Position, hint: Ground | None
    ) -> Ground | None:
        kind = self._kind(problem, statement, site, at)
        ground = hint
        if kind == "assumption" or (kind and not hint):
            new = Ground(kind, self._assumes.get(at[:3], at), parent=hint, trusted=kind == "assumption")
            ground = self._others.setdefault((kind, at), new)
        if ground and isinstance(statement, Assume) and statement.term.op.startswith("ens%"):
            ground.declared = self._library.declared(
                problem.query.log, statement.term.op.removeprefix("ens%")
            )
            ground.trusted |= self._library.trusts(ground.declared)
        return ground

    def _kind(
        self, problem: Problem, statement: Assume | Obligation, site: Site, at: Position
    ) -> GroundKind | None:
        if site.key[0] in ("requires", "ensures"):
            return "call"
        if site.clause:
            return None if "postcondition" in site.key[-1] else "invariant"
        if isinstance(statement, Obligation):
            return "check"
        if problem.goals and problem.goals[-1].obligation.goal is statement.term:
            return "check"  # what Verus has just checked, it goes on to assume
        return "assumption" if at[:3] in self._assumes else None

    def _owners(self, places: list[Position | None]) -> list[Ground | None]:
        """The hint that makes each statement. What a macro makes stands in the macro's own file."""
        owners = [self._hint_at(at) for at in places]
        macros = [ground for hint, ground in self._hints.items() if hint and hint.statement.kind == "macro"]
        last = self.proof.at
        for n, at in enumerate(places if macros else ()):
            if self._ours(at):
                last = at or last
            elif at:
                following = next(filter(None, map(self._ours, places[n:])), last)
                around = (
                    m for m in macros if m.at[1:3] <= max(last, following)[1:3] and last[1:3] < m.at[3:]
                )
                owners[n] = next(around, None)
        return owners

    def _hint_at(self, at: Position | None) -> Ground | None:
        """The innermost hint that holds a position."""
        if at is None or at.file != self.proof.at.file:
            return None
        return next(
            (hint for hint in reversed(self.proof.hints) if hint.at[1:3] <= at[1:3] < hint.at[3:]), None
        )

    def _ours(self, at: Position | None) -> Position | None:
        return at if at and at.file in self._library.capture.sources else None


def _admits(statement: Statement) -> bool:
    if statement.blocks or statement.kind not in ("assume", "expression"):
        return False
    return [token.text for token in leaves(statement.nodes) if token.text != ";"] in _ADMISSIONS


def position_of(file: str, source: Source, span: Span) -> Position:
    first, last = source.line(span.start), source.line(span.end)
    return Position(
        file, first, span.start - source.offset(first, 0), last, span.end - source.offset(last, 0)
    )
