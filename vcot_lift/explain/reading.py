"""Read the proofs of a program: give each statement of each query the ground that it comes from."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache, partial

from vcot_lift.encoding.log import Log, Query
from vcot_lift.encoding.lowering import Assume, Obligation, statements
from vcot_lift.encoding.sites import Site
from vcot_lift.encoding.sst import Position, position
from vcot_lift.explain.library import Library
from vcot_lift.explain.proofs import Goal, Ground, GroundKind, Problem, Proof
from vcot_lift.smt import sexp
from vcot_lift.vc.points import Body
from vcot_lift.verus.gaps import enclosing
from vcot_lift.verus.hints import Hint, hints_of
from vcot_lift.verus.lexer import leaves
from vcot_lift.verus.syntax import Function, Span, Statement, walk

_ADMISSIONS = (["admit", "(", ")"], ["assume", "(", "false", ")"])
_ENSURES = "ens%"
_MACRO_CALL = re.compile(r"\w! ?[(\[{]")
_NOWHERE = Position("", 0, 0, 0, 0)


def read_proofs(library: Library, wanted: Callable[[Query], bool]) -> tuple[list[Proof], list[Proof]]:
    """The wanted proofs, and those together with all that they call. Both are in Verus's order."""
    names = dict.fromkeys(query.function for query in library.queries() if wanted(query))
    axioms = cache(partial(_axioms, library))
    proofs: dict[str, Proof] = {}
    callees: dict[Ground, str] = {}
    pending = list(reversed(names))
    while pending:
        if (name := pending.pop()) not in proofs:
            proofs[name] = _Reader(library, library.queries_of[name]).proof
            for problem in proofs[name].problems:
                problem.axioms = axioms(problem.query.log)
                for ground in (*problem.grounds.values(), *problem.axioms.values()):
                    if ground not in callees and (callee := library.checked_at(ground.declared)):
                        callees[ground] = callee
                        pending.append(callee)
    for ground, callee in callees.items():
        ground.callee = proofs[callee]
    return [proofs[name] for name in names], [proofs[name] for name in library.queries_of if name in proofs]


def _axioms(library: Library, log: Log) -> dict[str, Ground]:
    """Those that the crate itself has to earn: its broadcast lemmas and its recursive definitions."""
    grounds: dict[Position, Ground] = {}
    found = {}
    for command in log.commands:
        if not command.owner.startswith("vstd::") and sexp.head(command.text) == "assert":
            lemma = library.owns(library.lemma_behind(log, command))
            if at := lemma or library.definition_behind(command):
                new = Ground("lemma" if lemma else "definition", at, trusted=library.trusts(at), declared=at)
                found[command.text] = grounds.setdefault(at, new)
    return found


class _Reader:
    """Reads the queries of one function."""

    def __init__(self, library: Library, queries: list[Query]) -> None:
        self._library = library
        self._others: dict[tuple[GroundKind, Position, Ground | None], Ground] = {}
        self._assumes: list[Position] = []
        found = next(filter(None, map(library.function, queries)), None)
        # A function's own query starts at its signature, before those of its loops and assertions.
        at, span = min((position(query.span) or _NOWHERE, query.span) for query in queries)
        self.proof = Proof(queries[0].function, span, at, found and found[1])
        self._extent = at
        self._with_macros: list[Ground] = []
        if found:
            self._read_source(*found)
        self.proof.problems = [self._problem(query) for query in queries]
        placed = {ground for problem in self.proof.problems for ground in problem.grounds.values()}
        for hint in self._with_macros:
            hint.traced &= hint in placed

    def _read_source(self, file: str, function: Function) -> None:
        hints: dict[Hint | None, Ground] = {}
        for hint in hints_of(function):
            hints[hint] = Ground(
                hint.kind, self._library.position_of(file, hint.span), hint, hints.get(hint.parent)
            )
        self.proof.hints = list(hints.values())
        self._with_macros = [h for h in self.proof.hints if _MACRO_CALL.search(self._library.text(h.at))]
        self._extent = self._library.position_of(file, Span(function.start, function.end))
        for statement in walk(function.body) if function.body else ():
            at = self._library.position_of(file, Span(statement.start, statement.end))
            if _admits(statement):
                self.proof.admissions.append(Ground("assumption", at, None, self._hint_at(at), trusted=True))
                kinds = {block.kind for block in enclosing(statement.block)}
                self.proof.always_admits |= kinds <= {"function", "proof", "plain"}
            elif statement.kind == "assume":
                self._assumes.append(at)

    def _problem(self, query: Query) -> Problem:
        problem, found = Problem(query, list(map(Assume, query.given))), statements(query)
        body = None if problem.is_bit_vector else self._library.body(query, found)
        if body is None:
            self.proof.traced &= problem.is_bit_vector  # such a query sees no hint but its own
        elif query.span not in body.outline.loops:
            self._read_preconditions(problem, body)
        whole = position(query.span) or _NOWHERE
        sites = [body.site(statement) if body else None for statement in found]
        for statement, site, hint in zip(found, sites, self._owners(sites), strict=True):
            at = _place(site)
            ground = self._ground(problem, statement, site, at, hint) if site and at else None
            if isinstance(statement, Obligation):
                hint = hint or self._hint_at(whole)  # an assertion with its own prover is a query of its own
                self._add_goal(problem, statement, site, ground or hint, hint.at if hint else whole)
            elif ground and not statement.decides:
                problem.grounds[statement] = ground
        return problem

    def _add_goal(
        self,
        problem: Problem,
        obligation: Obligation,
        site: Site | None,
        ground: Ground | None,
        around: Position,
    ) -> None:
        checked_at = self._inside(site) or around
        if checked_at.start == around.start:
            checked_at = around  # Verus may give only the word `assert`
        at = self._library.owns(site.clause if site else None) or checked_at
        problem.goals.append(goal := Goal(problem, obligation, at, checked_at, ground))
        if ground:
            problem.grounds[obligation] = ground
            ground.goals.append(goal)

    def _read_preconditions(self, problem: Problem, body: Body) -> None:
        """They are the last things that a function's own query is given."""
        spans = [position(sexp.show(sexp.items(e)[1])) for e in sexp.items(body.outline.check[":reqs"])]
        for given, at in zip(problem.given[len(problem.given) - len(spans) :], spans, strict=False):
            problem.grounds[given] = Ground("precondition", at or self.proof.at)
            self.proof.preconditions.append(problem.grounds[given])

    def _ground(
        self, problem: Problem, statement: Assume | Obligation, site: Site, at: Position, hint: Ground | None
    ) -> Ground | None:
        kind, ground = self._kind(problem, statement, site, at), hint
        if kind and (hint is None or kind == "assumption" or (kind, hint.kind) == ("call", "assertion")):
            whole = self._assume_at(at) if kind == "assumption" else None
            new = Ground(kind, whole or at, parent=hint, trusted=bool(whole))
            ground = self._others.setdefault((kind, at, hint), new)
        if ground and isinstance(statement, Assume) and statement.term.op.startswith(_ENSURES):
            ground.declared = self._library.declared(
                problem.query.log, statement.term.op.removeprefix(_ENSURES)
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
        return "assumption" if self._assume_at(at) else None

    def _owners(self, sites: list[Site | None]) -> list[Ground | None]:
        """The hint that makes each statement.

        What a macro makes has the position of the macro's definition, so the statements around it place it.
        """
        owners = [self._hint_at(_place(site)) for site in sites]
        macros = [
            ground
            for ground in self._with_macros
            if ground.hint
            and ground.kind != "invariant"
            and (ground.hint.statement.kind == "macro" or ground not in owners)
        ]
        inside = [self._inside(site) for site in sites]
        last = self._extent
        for n, site in enumerate(sites if macros else ()):
            last = inside[n] or last
            if site and not site.clause and not inside[n]:
                following = next((at.start for at in inside[n:] if at and at > last), self._extent.end)
                between = [m for m in macros if m.at.start <= following and last.start < m.at.end]
                owners[n] = next(iter(between), None)
                for macro in between:
                    macro.traced &= len(between) == 1
        return owners

    def _inside(self, site: Site | None) -> Position | None:
        """Where a statement stands, if that is in this function."""
        at = site.at if site else None
        return at if at and self._extent.holds(at.file, *at.start) else None

    def _hint_at(self, at: Position | None) -> Ground | None:
        """The innermost hint that holds a position."""
        return next((h for h in reversed(self.proof.hints) if at and h.at.holds(at.file, *at.start)), None)

    def _assume_at(self, at: Position) -> Position | None:
        return next((assume for assume in self._assumes if assume.holds(at.file, *at.start)), None)


def _place(site: Site | None) -> Position | None:
    return (site.clause or site.at) if site else None


def _admits(statement: Statement) -> bool:
    if statement.blocks or statement.kind not in ("assume", "expression"):
        return False
    return [token.text for token in leaves(statement.nodes) if token.text != ";"] in _ADMISSIONS
