"""Tie each assumption and obligation of a query to the source.

The SMT log has no spans below the query. The SST log has them, and Verus lowers the SST in order, so we
list what each SST statement should become and align that list with the query's. The alignment is tolerant:
the query has type assumptions that the SST lacks, and lacks whatever is unreachable.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from enum import Enum, auto

from vcot_lift.encoding.checks import MESSAGES, Check
from vcot_lift.encoding.log import Query
from vcot_lift.encoding.lowering import Assume, Obligation
from vcot_lift.encoding.positions import Position, position
from vcot_lift.encoding.sst import fields, read_type, reading_sst, solver_name, unquoted, unspanned, variant
from vcot_lift.encoding.symbols import base_name, is_postcondition, is_precondition, is_typing
from vcot_lift.encoding.types import Type
from vcot_lift.smt import sexp
from vcot_lift.smt.sexp import Sexp

_IDENTIFIER = re.compile(r'\(\s*VarIdent\s+"[^"]*"\s+\([^()]*\)\s*\)')
_QUANTIFIER = re.compile(r"Bnd\s+Quant\s+\([^()]*\)\s+\(\s*\(")  # `assert .. by` makes one that binds nothing
_CHECKING = ("check", "requires")
_TRUE = re.compile(r"\(\s*Exp\s+Const\s+\(\s*Constant\s+Bool\s+true")


class Anchor(Enum):
    """Where an obligation is checked, relative to its site."""

    STATEMENT = auto()
    PROOF_END = auto()  # after the `by` block of the assertion
    LOOP_END = auto()
    FUNCTION_END = auto()


@dataclass(frozen=True)
class Site:
    key: tuple[str, ...]  # what the query's statement should look like
    at: Position | None
    anchor: Anchor = Anchor.STATEMENT
    clause: Position | None = None  # the invariant or postcondition concerned

    @property
    def is_call(self) -> bool:
        return self.key[0] in ("requires", "ensures")


@dataclass(frozen=True)
class Local:
    """A variable of a function, which may be one that Verus or a macro made up."""

    symbol: str  # in the solver, short of a version
    name: str
    type: Type
    is_parameter: bool
    is_result: bool


def align(query: Query, statements: list[Assume | Obligation], sites: list[Site]) -> dict[object, Site]:
    keys = [_key(query, statement) for statement in statements]
    matcher = SequenceMatcher(None, keys, [site.key for site in sites], autojunk=False)
    return {
        statement: site
        for tag, a, a_end, b, b_end in matcher.get_opcodes()
        if a_end - a == b_end - b  # between two matches, as many on each side can only be each other
        for statement, site in zip(statements[a:a_end], sites[b:b_end], strict=True)
        if tag == "equal" or (isinstance(statement, Assume) and site.key[0] not in _CHECKING)
    }


def _key(query: Query, statement: Assume | Obligation) -> tuple[str, ...]:
    if isinstance(statement, Obligation):
        called = is_precondition(statement.goal)
        return ("requires", _last_segment(statement.goal.op)) if called else ("check", statement.message)
    term = statement.term
    if statement.decides:
        return ("branch",)
    if term.op == "fuel_bool" or (term.op == "exists" and "fuel_nat%" in repr(term)):
        return ("fuel",)
    if term.op == "and" and term.args[0].op == "=" and term.args[0].args[0].op == "str%strslice_len":
        return ("literal",)
    if is_postcondition(term):
        return ("ensures", _last_segment(term.op))
    if term.op == "=" and term.args[0].op in query.constants:
        return ("set", base_name(term.args[0].op))
    return ("typing",) if is_typing(term) else ("quantified",) if term.quantified else ("assume",)


def _last_segment(path: str) -> str:
    return re.split(r"[!.:]+", path.rstrip(". )\n"))[-1]


class Outline:
    """The sites of one function: a list for its own query, and one for each query inside it by span."""

    @reading_sst
    def __init__(self, check: dict[str, Sexp]) -> None:
        self._check = check
        self._invariants: list[list[tuple[Sexp, bool, bool]]] = []
        self.module = unquoted(check[":owning_module"]).rstrip(":")
        self.locals = [_local(fields(local)) for local in sexp.items(check[":local_decls"])]
        self.preconditions = list(map(_start, sexp.items(check[":reqs"])))
        self.first_mentions: dict[str, Position | None] = {}  # by variable
        self.inner: dict[str, list[Site]] = {}
        self.main = list(self._sites(check[":body"]))

    def _sites(self, node: Sexp, ends_proof: bool = False) -> Iterator[Site]:
        _, span, statement = sexp.items(node)
        at = position(unquoted(span))
        match sexp.items(statement)[1:]:
            case ["Block", inner]:
                children = sexp.items(inner)
                for child in children:
                    yield from self._sites(child, ends_proof and child is children[-1])
            case ["DeadEnd", inner]:
                yield from self._sites(inner, ends_proof=True)
            case ["OpenInvariant", inner] | ["ClosureInner", ":body", inner, *_]:
                yield from self._sites(inner)
            case ["If", _, *branches]:
                for branch in branches:
                    yield Site(("branch",), at)
                    yield from self._sites(branch) if branch != "None" else ()
            case ["Assume", expression] if not _TRUE.match(sexp.show(unspanned(expression))):
                yield Site(self._assumed(expression, at), at)
            case ["Assert", _, message, _]:
                note = unquoted(fields(message).get(":note", MESSAGES[Check.ASSERTION]))
                yield Site(("check", note), at, Anchor.PROOF_END if ends_proof else Anchor.STATEMENT)
            case ["Assign", ":lhs", target, *_]:
                yield Site(("set", self._mention(target, at)), at)
            case ["Fuel", _, amount]:
                yield from [Site(("fuel",), at)] * min(int(sexp.show(amount)), 2)
            case ["RevealString", _]:
                yield Site(("literal",), at)
            case ["AssertQuery", *_]:  # a query of its own, as an isolated loop is
                self.inner[unquoted(span)] = list(self._sites(fields(statement)[":body"]))
            case ["Call", *_]:
                yield from self._call(fields(statement), at)
            case ["Return", *_]:
                yield from self._return(fields(statement), at)
            case ["BreakOrContinue", *_, is_break] if self._invariants:
                kept = [
                    inv
                    for inv, entry, exit_ in self._invariants[-1]
                    if (exit_ if is_break == "true" else entry)
                ]
                yield from _checks(Check.INVARIANT_AT_JUMP, kept, at, Anchor.STATEMENT)
            case ["Loop", *_]:
                yield from self._loop(fields(statement), unquoted(span), at)

    def _mention(self, node: Sexp, at: Position | None) -> str:
        """The first variable in `node`, whose first mention is also recorded."""
        identifier = _IDENTIFIER.search(sexp.show(node))
        name = solver_name(identifier[0]) if identifier else ""
        self.first_mentions.setdefault(name, at)
        return name

    def _assumed(self, expression: Sexp, at: Position | None) -> tuple[str, ...]:
        match sexp.items(unspanned(expression))[1:]:
            case ["Bind", binder, body] if sexp.items(unspanned(binder))[1] == "Let":  # as in a `for` loop
                return self._assumed(body, at)
            case ["Binary", operator, left, _] if "Eq" in sexp.items(operator):
                if sexp.items(unspanned(left))[1] == "Var":
                    return ("set", self._mention(left, at))
            case ["UnaryOpr", operator, operand] if "HasType" in sexp.items(operator):
                self._mention(operand, at)
                return ("typing",)
            case ["UnaryOpr", operator, _] if "HasResolved" in sexp.items(operator):
                return ("typing",)
        return ("quantified",) if _QUANTIFIER.search(sexp.show(expression)) else ("assume",)

    def _call(self, call: dict[str, Sexp], at: Position | None) -> Iterator[Site]:
        name = _last_segment(sexp.show(call[":fun"]))
        if call[":dest"] != "None":
            self._mention(call[":dest"], at)
        yield Site(("requires", name), at)
        yield Site(("ensures", name), at)

    def _return(self, record: dict[str, Sexp], at: Position | None) -> Iterator[Site]:
        post = fields(self._check[":post_condition"])
        anchor = Anchor.STATEMENT if record[":inside_body"] == "true" else Anchor.FUNCTION_END
        if post[":dest"] != "None":
            yield Site(("set", solver_name(post[":dest"])), at)
        yield from _checks(Check.POSTCONDITION, list(sexp.items(post[":ens_exps"])), at, anchor)

    def _loop(self, loop: dict[str, Sexp], span: str, at: Position | None) -> Iterator[Site]:
        records = map(fields, sexp.items(loop[":invs"]))
        invariants = [(r[":inv"], r[":at_entry"] == "true", r[":at_exit"] == "true") for r in records]
        on_entry = [inv for inv, entry, _ in invariants if entry]
        on_exit = [inv for inv, _, exit_ in invariants if exit_]
        isolated = loop[":loop_isolation"] == "true"
        test = (
            []
            if loop[":cond"] == "None"
            else [*self._sites(sexp.items(loop[":cond"])[1]), Site(("assume",), at)]
        )

        def assumed(clauses: list[Sexp]) -> list[Site]:
            return [
                Site(self._assumed(clause, at), at, Anchor.LOOP_END, _start(clause)) for clause in clauses
            ]

        self._invariants.append(
            invariants if isolated else [(inv, entry, False) for inv, entry, _ in invariants]
        )
        body = [*assumed(on_entry), *test, *self._sites(loop[":body"])]
        self._invariants.pop()
        body += [
            *_checks(Check.INVARIANT_PRESERVED, on_entry, at, Anchor.LOOP_END),
            Site(("check", MESSAGES[Check.LOOP_TERMINATION]), at, Anchor.LOOP_END),
        ]
        # From 2026-08, a `for` loop holds its setup, which its own query repeats without the checks.
        setup = [site for node in sexp.items(loop.get(":pre_stms", "()")) for site in self._sites(node)]
        yield from [*setup, *_checks(Check.INVARIANT_ON_ENTRY, on_entry, at, Anchor.STATEMENT)]
        if isolated:
            self.inner[span] = [site for site in setup if site.key[0] not in _CHECKING] + body
        yield from [*assumed(on_exit), *test] if isolated else body


def _checks(kind: Check, clauses: list[Sexp], at: Position | None, anchor: Anchor) -> list[Site]:
    return [Site(("check", MESSAGES[kind]), at, anchor, _start(clause)) for clause in clauses]


def _start(expression: Sexp) -> Position | None:
    return position(unquoted(sexp.items(expression)[1]))


def _local(record: dict[str, Sexp]) -> Local:
    identifier, kind = record[":ident"], variant(record[":kind"])
    name, type_ = unquoted(sexp.items(identifier)[1]), read_type(record[":typ"])
    return Local(solver_name(identifier), name, type_, kind == "Param", kind == "Return")
