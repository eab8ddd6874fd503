"""Read the proofs of a program: give each statement of each query the ground that it comes from."""

from __future__ import annotations

import re
from collections.abc import Callable

from vcot_lift.encoding.log import Log, Query
from vcot_lift.encoding.lowering import Assume, Obligation, statements
from vcot_lift.encoding.sites import Site
from vcot_lift.encoding.sst import Position, position
from vcot_lift.explain import spelling
from vcot_lift.explain.library import Library, Unit
from vcot_lift.explain.proofs import Goal, Ground, GroundKind, Problem, Proof
from vcot_lift.smt import sexp
from vcot_lift.vc.points import Body
from vcot_lift.verus.syntax import Function, Span, Statement, walk
from vcot_lift.verus.syntax.gaps import enclosing
from vcot_lift.verus.syntax.hints import Hint, hints_of
from vcot_lift.verus.syntax.lexer import leaves

_ADMISSIONS = (["admit", "(", ")"], ["assume", "(", "false", ")"])
_MACRO_CALL = re.compile(r"\w! ?[(\[{]")
_NOWHERE = Position("", 0, 0, 0, 0)


def read_proofs(library: Library, wanted: Callable[[Query], bool]) -> tuple[list[Proof], list[Proof]]:
    """The wanted proofs, and those together with all that they call. Both are in Verus's order."""
    chosen = [unit for unit, queries in library.queries_of.items() if any(map(wanted, queries))]
    axioms: dict[Log, dict[str, Ground]] = {}
    contracts = _Contracts(library)
    proofs: dict[Unit, Proof] = {}
    contracts.needed += chosen
    for unit in contracts.needed:  # it grows as we go
        if unit not in proofs:
            proofs[unit] = _Reader(library, unit, contracts).proof
            for problem in proofs[unit].problems:
                if (log := problem.query.log) not in axioms:
                    axioms[log] = contracts.axioms(log)
                problem.axioms = axioms[log]
    for ground, units in contracts.earned_by.items():
        ground.callees = [proofs[unit] for unit in dict.fromkeys(units)]
    return [proofs[unit] for unit in chosen], [proofs[unit] for unit in library.queries_of if unit in proofs]


class _Contracts:
    """Finds who answers for the contracts that grounds bring in."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self.needed: list[Unit] = []
        self.earned_by: dict[Ground, list[Unit]] = {}

    def link(self, ground: Ground, path: str, caller: Unit | None = None) -> Ground:
        library = self._library
        for keeper in library.keepers(path):
            machine = library.machine_at(keeper.at) if keeper.is_external else []
            self._earn(ground, library.checks(keeper) + ([] if caller in machine else machine))
            ground.trusted |= library.trusts(keeper)
            ground.unchecked |= library.has_body(keeper) and not (
                library.checks(keeper) or library.trusts(keeper)
            )
            ground.states_absurdity |= _states_absurdity(library, keeper.at)
        return ground

    def axioms(self, log: Log) -> dict[str, Ground]:
        """Those that the crate has to earn: broadcast lemmas, functions as values, recursive definitions."""
        library, grounds = self._library, dict[str, Ground]()
        recursive = {
            unit.name: (unit, position(query.span) or _NOWHERE)
            for unit, queries in library.queries_of.items()
            for query in queries
            if query.kind == "Spec-Termination"
        }
        found = {}
        for command in (command for command in log.commands if sexp.head(command.text) == "assert"):
            lemma = spelling.lemma_in(command)
            path = lemma or spelling.function_value_in(command)
            if path and (keepers := library.keepers(path)):
                new = Ground("lemma" if lemma else "call", keepers[0].at or _NOWHERE)
                found[command.text] = self.link(grounds.setdefault(path, new), path)
            elif command.section == "Function-Axioms" and command.owner in recursive:
                unit, at = recursive[command.owner]
                found[command.text] = grounds.setdefault(command.owner, Ground("definition", at))
                self._earn(found[command.text], [unit])
        return found

    def _earn(self, ground: Ground, units: list[Unit]) -> None:
        self.earned_by.setdefault(ground, []).extend(units)
        self.needed += units


def _states_absurdity(library: Library, at: Position | None) -> bool:
    function = library.item_at(at)
    if at is None or not isinstance(function, Function):
        return False
    text = library.source(at.file).text
    said = {(c.keyword, text[slice(*span)]) for c in function.clauses for span in c.expressions}
    return ("ensures", "false") in said and any(keyword == "requires" for keyword, _ in said)


class _Reader:
    """Reads the queries of one function."""

    def __init__(self, library: Library, unit: Unit, contracts: _Contracts) -> None:
        self._library, self._unit, self._contracts = library, unit, contracts
        queries = library.queries_of[unit]
        self._others: dict[tuple[GroundKind, Position, Ground | None], Ground] = {}
        self._assumes: list[Position] = []
        found = next(filter(None, map(library.function, queries)), None)
        # A function's own query starts at its signature, before those of its loops and assertions.
        at, span = min((position(query.span) or _NOWHERE, query.span) for query in queries)
        self.proof = Proof(unit.name, span, at, unit.function, at)
        self._with_macros: list[Ground] = []
        self._literals: list[tuple[Problem, Assume]] = []
        self._near_invariants: list[tuple[Problem, Assume]] = []
        if found:
            self._read_source(*found)
        self.proof.problems = [self._problem(query) for query in queries]
        placed = {ground for problem in self.proof.problems for ground in problem.grounds.values()}
        for hint in self._with_macros:
            hint.traced &= hint in placed
        self._place_literals()
        self._match_invariants()

    def _place_literals(self) -> None:
        """What `reveal_strlit` assumes has no site, so it is told by its order."""
        hints = [hint for hint in self.proof.hints if "reveal_strlit" in self._library.text(hint.at)[:13]]
        in_order = len(hints) == len(self._literals) and len({id(p) for p, _ in self._literals}) == 1
        for hint, (problem, assumed) in zip(hints, self._literals if in_order else (), strict=False):
            problem.grounds[assumed] = hint
        for outer in (outer for hint in hints for outer in hint.lineage):
            outer.traced &= in_order

    def _match_invariants(self) -> None:
        """An invariant is assumed as it is checked. Sites slip where Verus drops one that it inferred."""
        checked = {
            ground: {spelling.wording(goal.obligation.goal) for goal in ground.goals}
            for ground in (*self.proof.hints, *self._others.values())
            if ground.kind == "invariant"
        }
        owners = {text: ground for ground, texts in checked.items() for text in texts}
        placed = set()
        for problem, assumed in self._near_invariants if checked else ():
            text, ground = spelling.wording(assumed.term), problem.grounds.get(assumed)
            if text in owners and not (ground and text in checked.get(ground, ())):
                problem.grounds[assumed] = ground = owners[text]
            elif ground and text not in owners:
                ground.traced = False
            placed.add(ground)
        for ground in checked:
            ground.traced &= ground in placed

    def _read_source(self, file: str, function: Function) -> None:
        hints: dict[Hint | None, Ground] = {}
        for hint in hints_of(function):
            hints[hint] = Ground(
                hint.kind, self._library.position_of(file, hint.span), hint, hints.get(hint.parent)
            )
        self.proof.hints = list(hints.values())
        self._with_macros = [h for h in self.proof.hints if _MACRO_CALL.search(self._library.text(h.at))]
        self.proof.extent = self._library.position_of(file, Span(function.start, function.end))
        named = (d for d in self._library.own if d.at and self.proof.extent.holds(d.at.file, *d.at.start))
        self.proof.declared = declared = next(
            (d for d in named if self._unit in self._library.checks(d)), None
        )
        self.proof.mentions = list(declared.mentions(self.proof.extent)) if declared else []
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
        problem.rejected = (query.function, query.span) in self._library.rejected
        literals = [s for s in found if isinstance(s, Assume) and spelling.reveals_literal(s.term)]
        self._literals += [(problem, assumed) for assumed in literals]
        found = [statement for statement in found if statement not in literals]
        body = None if problem.is_bit_vector else self._library.body(query, found)
        if body is None:
            self.proof.traced &= problem.is_bit_vector  # such a query sees no hint but its own
        elif query.span not in body.outline.loops:
            self._read_preconditions(problem, body)
        whole = position(query.span) or _NOWHERE
        sites = [body.site(statement) if body else None for statement in found]
        previous = None
        for statement, site, hint in zip(found, sites, self._owners(sites), strict=True):
            at = _place(site)
            ground = self._ground(problem, statement, site, at, hint) if site and at else None
            if isinstance(statement, Obligation):
                hint = hint or self._hint_at(whole)  # an assertion with its own prover is a query of its own
                self._add_goal(problem, statement, site, ground or hint, hint.at if hint else whole)
            elif not statement.decides:
                if (
                    ground is None
                    and isinstance(previous, Obligation)
                    and spelling.is_asserted(statement.term)
                ):
                    ground = problem.grounds.get(previous)  # an assertion that a macro makes
                if path := spelling.contract_in(statement.term):
                    # A contract must be accounted for even where a macro hides the call.
                    ground = ground or hint or Ground("call", at or whole)
                    self._contracts.link(ground, self._resolved(path, at), self._unit)
                elif site is None or site.clause:
                    self._near_invariants.append((problem, statement))
                if ground:
                    problem.grounds[statement] = ground
            previous = statement
        return problem

    def _resolved(self, path: str, at: Position | None) -> str:
        """The implementation that a call of a trait's method is known to reach, or else the method."""
        here = (m.resolved for m in self.proof.mentions if m.at == at and m.path == path and m.resolved)
        return next(here, path)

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
        last = self.proof.extent
        for n, site in enumerate(sites if macros else ()):
            last = inside[n] or last
            if site and not site.clause and not inside[n]:
                following = next((at.start for at in inside[n:] if at and at > last), self.proof.extent.end)
                between = [m for m in macros if m.at.start <= following and last.start < m.at.end]
                owners[n] = next(iter(between), None)
                for macro in between:
                    macro.traced &= len(between) == 1
        return owners

    def _inside(self, site: Site | None) -> Position | None:
        """Where a statement stands, if that is in this function."""
        at = site.at if site else None
        return at if at and self.proof.extent.holds(at.file, *at.start) else None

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
