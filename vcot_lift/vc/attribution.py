"""Give each statement of a function's queries the origin that it comes from."""

from __future__ import annotations

import re

from vcot_lift.encoding.checks import Check
from vcot_lift.encoding.functions import SstFunction
from vcot_lift.encoding.log import Backend
from vcot_lift.encoding.lowering import Assume, Obligation
from vcot_lift.encoding.positions import Position
from vcot_lift.encoding.premises import contract_in, wording
from vcot_lift.encoding.sites import Site
from vcot_lift.encoding.symbols import is_temporary
from vcot_lift.vc.origins import Location, Origin, OriginKind, Provenance
from vcot_lift.vc.program import FunctionVc, Program, QueryVc
from vcot_lift.verus.syntax import Function, Span, Statement, walk
from vcot_lift.verus.syntax.gaps import enclosing
from vcot_lift.verus.syntax.hints import Hint, hints_of
from vcot_lift.verus.syntax.lexer import leaves

_ADMISSIONS = (["admit", "(", ")"], ["assume", "(", "false", ")"])
_MACRO_CALL = re.compile(r"\w! ?[(\[{]")


def attribute(program: Program, function: FunctionVc, declared: SstFunction | None) -> Provenance:
    return _Attribution(program, function, declared).provenance()


class _Attribution:
    def __init__(self, program: Program, function: FunctionVc, declared: SstFunction | None) -> None:
        self._program, self._function, self._declared = program, function, declared
        # A function's own query starts at its signature, before those of its loops and assertions.
        self._main = min(function.queries, key=lambda vc: vc.query.at)
        syntax = function.syntax
        self._extent = self._position(syntax) if syntax else self._main.query.at
        self._mentions = tuple(declared.mentions(self._extent)) if declared else ()
        hints: dict[Hint | None, Origin] = {}
        for hint in hints_of(syntax) if syntax else ():
            hints[hint] = Origin(hint.kind, self._position(hint.span), hint, hints.get(hint.parent))
        self._hints = tuple(hints.values())
        self._with_macros = [hint for hint in self._hints if _MACRO_CALL.search(program.text(hint.at))]
        self._source = list(walk(syntax.body)) if syntax and syntax.body else []
        self._assumes = [self._position(s) for s in self._source if s.kind == "assume" and not _admits(s)]
        self._origins: dict[Assume | Obligation, Origin] = {}
        self._others: dict[tuple[OriginKind, Position, Origin | None], Origin] = {}
        self._locations: dict[Obligation, Location] = {}
        self._calls: list[tuple[Origin, str]] = []
        self._near_invariants: dict[Assume, QueryVc] = {}
        self._untraced: set[Origin] = set()

    def provenance(self) -> Provenance:
        queries = self._function.queries
        for vc in queries:
            self._read_preconditions(vc)
            self._read_statements(vc)
        self._untraced |= set(self._with_macros) - set(self._origins.values())
        self._match_invariants()
        admitting = {self._position(statement): statement for statement in self._source if _admits(statement)}
        blocks = ({block.kind for block in enclosing(statement.block)} for statement in admitting.values())
        return Provenance(
            self._function,
            self._main,
            self._extent,
            self._declared,
            self._mentions,
            self._hints,
            admissions=tuple(Origin("assumption", at, parent=self._hint_at(at)) for at in admitting),
            always_admits=any(kinds <= {"function", "proof", "plain"} for kinds in blocks),
            origins=self._origins,
            locations=self._locations,
            calls=tuple(self._calls),
            # A bit-vector query sees no hint but its own.
            traced=all(vc.body or vc.query.log.backend is Backend.BIT_VECTOR for vc in queries),
            untraced=frozenset(self._untraced),
        )

    def _read_preconditions(self, vc: QueryVc) -> None:
        """They are the last things that a function's own query is given."""
        if vc.body and vc.query.span not in vc.body.outline.inner:
            places = vc.body.outline.preconditions
            for given, at in zip(vc.given[len(vc.given) - len(places) :], places, strict=False):
                self._origins[given] = Origin("precondition", at or vc.query.at)

    def _read_statements(self, vc: QueryVc) -> None:
        sites = [vc.body.site(statement) if vc.body else None for statement in vc.statements]
        whole, previous, checked = vc.query.at, None, None
        for statement, site, hint in zip(vc.statements, sites, self._owners(sites), strict=True):
            at, origin = _place(site), None
            if site and at:
                origin = self._origin(self._kind(statement, site, at, checked), at, hint)
            if isinstance(statement, Obligation):
                hint = hint or self._hint_at(whole)  # an assertion with its own prover is a query of its own
                self._locations[statement] = self._location(site, hint.at if hint else whole)
                origin, checked = origin or hint, statement
            elif statement.decides:
                origin = None
            else:
                if origin is None and isinstance(previous, Obligation) and is_temporary(statement.term.op):
                    origin = self._origins.get(previous)  # an assertion that a macro makes
                if path := contract_in(statement.term):
                    # A contract must be accounted for even where a macro hides the call.
                    origin = origin or hint or Origin("call", at or whole)
                    self._calls.append((origin, self._resolved(path, at)))
                elif site is None or site.clause:
                    self._near_invariants[statement] = vc
            if origin:
                self._origins[statement] = origin
            previous = statement

    def _match_invariants(self) -> None:
        """An invariant is assumed as it is checked. Sites slip where Verus drops one that it inferred."""
        checked = {o: set[str]() for o in (*self._hints, *self._others.values()) if o.kind == "invariant"}
        for obligation in self._locations:
            if (origin := self._origins.get(obligation)) and origin in checked:
                checked[origin].add(wording(obligation.goal))
        placed: set[tuple[QueryVc, Origin, str]] = set()
        for assumed, vc in reversed(self._near_invariants.items()) if checked else ():
            text, sited = wording(assumed.term), self._origins.get(assumed)
            if not (owners := [origin for origin, texts in checked.items() if text in texts]):
                self._untraced.update([sited] if sited else ())
                continue
            owner = sited if sited in owners else owners[-1]
            if owner.hint and (vc, owner, text) in placed:
                # Just before, Verus may assume on its own that a field is unchanged, in the same words.
                self._origins.pop(assumed, None)
                self._untraced.update(owners if len(owners) > 1 else ())
            else:
                self._origins[assumed] = owner
                placed.add((vc, owner, text))
        self._untraced |= checked.keys() - set(map(self._origins.get, self._near_invariants))

    def _resolved(self, path: str, at: Position | None) -> str:
        """The implementation that a call of a trait's method is known to reach, or else the method."""
        return next((m.resolved for m in self._mentions if (m.at, m.path) == (at, path) and m.resolved), path)

    def _location(self, site: Site | None, around: Position) -> Location:
        checked_at = self._inside(site) or around
        if checked_at.start == around.start:
            checked_at = around  # Verus may give only the word `assert`
        return Location(self._program.owns(site.clause if site else None) or checked_at, checked_at)

    def _origin(self, kind: OriginKind | None, at: Position, hint: Origin | None) -> Origin | None:
        if kind and (hint is None or kind == "assumption" or (kind, hint.kind) == ("call", "assertion")):
            whole = self._assume_at(at) if kind == "assumption" else None
            return self._others.setdefault((kind, at, hint), Origin(kind, whole or at, parent=hint))
        return hint

    def _kind(
        self, statement: Assume | Obligation, site: Site, at: Position, last_checked: Obligation | None
    ) -> OriginKind | None:
        if site.is_call:
            return "call"
        if isinstance(statement, Obligation):
            if not site.clause:
                return "check"
            return None if statement.check is Check.POSTCONDITION else "invariant"
        if site.clause:
            return "invariant"
        if last_checked and last_checked.goal is statement.term:
            return "check"  # what Verus has just checked, it goes on to assume
        return "assumption" if self._assume_at(at) else None

    def _owners(self, sites: list[Site | None]) -> list[Origin | None]:
        """The hint that makes each statement.

        What a macro makes has the position of the macro's definition, so the statements around it place it.
        """
        owners = [self._hint_at(_place(site)) for site in sites]
        macros = [
            origin
            for origin in self._with_macros
            if origin.hint
            and origin.kind != "invariant"
            and (origin.hint.statement.kind == "macro" or origin not in owners)
        ]
        inside, last = list(map(self._inside, sites)), self._extent
        for n, site in enumerate(sites if macros else ()):
            last = inside[n] or last
            if site and not site.clause and not inside[n]:
                following = next((at.start for at in inside[n:] if at and at > last), self._extent.end)
                between = [m for m in macros if m.at.start <= following and last.start < m.at.end]
                owners[n] = next(iter(between), None)
                self._untraced.update(between if len(between) > 1 else ())
        return owners

    def _inside(self, site: Site | None) -> Position | None:
        """Where a statement stands, if that is in this function."""
        return site.at if site and site.at and self._extent.holds_start(site.at) else None

    def _hint_at(self, at: Position | None) -> Origin | None:
        """The innermost hint that holds a position."""
        return next((hint for hint in reversed(self._hints) if at and hint.at.holds_start(at)), None)

    def _assume_at(self, at: Position) -> Position | None:
        return next((assume for assume in self._assumes if assume.holds_start(at)), None)

    def _position(self, part: Function | Statement | Span) -> Position:
        return self._program.position_of(self._function.file, Span(part.start, part.end))


def _place(site: Site | None) -> Position | None:
    return (site.clause or site.at) if site else None


def _admits(statement: Statement) -> bool:
    if statement.blocks or statement.kind not in ("assume", "expression"):
        return False
    return [token.text for token in leaves(statement.nodes) if token.text != ";"] in _ADMISSIONS
