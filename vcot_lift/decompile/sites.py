"""Tie each assumption and obligation of a query to the source.

The SMT log has no spans below the query. The SST log has them, and Verus lowers the SST in order, so we
list what each SST statement should become and align that list with the query's. The alignment is tolerant:
the query has type assumptions that the SST lacks, and lacks whatever is unreachable.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from enum import Enum, auto

from vcot_lift.smt import sexp
from vcot_lift.smt.log import Query
from vcot_lift.smt.obligations import Assume, Obligation
from vcot_lift.smt.sexp import Sexp
from vcot_lift.verus.sst import Position, fields, position, solver_name, unquoted, unspanned

_VERSION = re.compile(r"(?<=!)@\d+$|(?<=@)\d+$")
_IDENTIFIER = re.compile(r'\(\s*VarIdent\s+"[^"]*"\s+\([^()]*\)\s*\)')
_QUANTIFIER = re.compile(r"Bnd\s+Quant\s+\([^()]*\)\s+\(\s*\(")  # `assert .. by` makes one that binds nothing
_TRUE = re.compile(r"\(\s*Exp\s+Const\s+\(\s*Constant\s+Bool\s+true")
_TYPING = ("has_type", "has_resolved", "uInv", "iInv")
_MESSAGES = {
    "postcondition": "postcondition not satisfied",
    "entry": "invariant not satisfied before loop",
    "preserved": "invariant not satisfied at end of loop body",
    "decreases": "decreases not satisfied at end of loop",
    "jump": "loop invariant not satisfied",
}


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


def base_name(constant: str) -> str:
    """`i@` for the version `i@2`, and `v!` for `v!@0`."""
    return _VERSION.sub("", constant)


def version(constant: str) -> int:
    return int(constant[len(base_name(constant)) :].lstrip("@") or 0)


def align(query: Query, statements: list[Assume | Obligation], sites: list[Site]) -> dict[object, Site]:
    keys = [_key(query, statement) for statement in statements]
    matcher = SequenceMatcher(None, keys, [site.key for site in sites], autojunk=False)
    return {
        statement: site
        for tag, a, a_end, b, b_end in matcher.get_opcodes()
        if a_end - a == b_end - b  # between two matches, as many on each side can only be each other
        for statement, site in zip(statements[a:a_end], sites[b:b_end], strict=True)
        if tag == "equal" or (isinstance(statement, Assume) and site.key[0] not in ("check", "requires"))
    }


def _key(query: Query, statement: Assume | Obligation) -> tuple[str, ...]:
    if isinstance(statement, Obligation):
        called = statement.goal.op.startswith("req%")
        return ("requires", _last_segment(statement.goal.op)) if called else ("check", statement.message)
    term = statement.term
    if statement.decides:
        return ("branch",)
    if term.op == "fuel_bool" or (term.op == "exists" and "fuel_nat%" in repr(term)):
        return ("fuel",)
    if term.op.startswith("ens%"):
        return ("ensures", _last_segment(term.op))
    if term.op == "=" and term.args[0].op in query.constants:
        return ("set", base_name(term.args[0].op))
    return ("typing",) if term.op in _TYPING else ("quantified",) if term.quantified else ("assume",)


def _last_segment(path: str) -> str:
    return re.split(r"[!.:]+", path.rstrip(". )\n"))[-1]


@dataclass
class Outline:
    """The sites of one function: a list for its own query, and one for each isolated loop by span."""

    check: dict[str, Sexp]
    main: list[Site] = field(default_factory=list)
    loops: dict[str, list[Site]] = field(default_factory=dict)
    first_mentions: dict[str, Position | None] = field(default_factory=dict)  # by variable
    _invariants: list[list[tuple[Sexp, bool, bool]]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.main = list(self._sites(self.check[":body"]))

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
                note = unquoted(fields(message).get(":note", "assertion failed"))
                yield Site(("check", note), at, Anchor.PROOF_END if ends_proof else Anchor.STATEMENT)
            case ["Assign", ":lhs", target, *_]:
                yield Site(("set", self._mention(target, at)), at)
            case ["Fuel", _, amount]:
                yield from [Site(("fuel",), at)] * min(int(sexp.show(amount)), 2)
            case ["AssertQuery", *_]:  # a query of its own, as an isolated loop is
                self.loops[unquoted(span)] = list(self._sites(fields(statement)[":body"]))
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
                yield from _checks("jump", kept, at, Anchor.STATEMENT)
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
        post = fields(self.check[":post_condition"])
        anchor = Anchor.STATEMENT if record[":inside_body"] == "true" else Anchor.FUNCTION_END
        if post[":dest"] != "None":
            yield Site(("set", solver_name(post[":dest"])), at)
        yield from _checks("postcondition", list(sexp.items(post[":ens_exps"])), at, anchor)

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
            *_checks("preserved", on_entry, at, Anchor.LOOP_END),
            Site(("check", _MESSAGES["decreases"]), at, Anchor.LOOP_END),
        ]
        yield from _checks("entry", on_entry, at, Anchor.STATEMENT)
        if isolated:
            self.loops[span] = body
        yield from [*assumed(on_exit), *test] if isolated else body


def _checks(kind: str, clauses: list[Sexp], at: Position | None, anchor: Anchor) -> list[Site]:
    return [Site(("check", _MESSAGES[kind]), at, anchor, _start(clause)) for clause in clauses]


def _start(expression: Sexp) -> Position | None:
    return position(unquoted(sexp.items(expression)[1]))
