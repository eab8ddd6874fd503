"""Write steps into a file, with the snapshots and lemmas that they need."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial
from itertools import count

from vcot_lift.chain.facts import Fact
from vcot_lift.chain.lemma_text import lemma_text
from vcot_lift.chain.lines import CannotWrite, Let, Lines
from vcot_lift.chain.replay import lose
from vcot_lift.chain.steps import Call, Placed, Steps, without
from vcot_lift.decompile.applications import view_type
from vcot_lift.decompile.expression import Expression, Unwritable
from vcot_lift.decompile.paths import Paths
from vcot_lift.decompile.points import Body, Point
from vcot_lift.decompile.printer import Printer
from vcot_lift.decompile.sites import base_name
from vcot_lift.decompile.symbols import CURRENT, VIEW
from vcot_lift.smt.terms import Term, mentions
from vcot_lift.verus.edits import Edited, Line, insert
from vcot_lift.verus.gaps import Gap, Room, enclosing
from vcot_lift.verus.lexer import leaves
from vcot_lift.verus.syntax import Source


class Writer:
    """Collects the lines for one file."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._steps: dict[Gap, list[Line]] = {}
        self._writers: dict[Gap, Lines] = {}
        self._snapshots: dict[tuple[Gap, str], Let] = {}
        self._results: dict[Gap, str] = {}
        self._lemma_names: dict[tuple[str, ...], str] = {}
        self._lemmas: dict[int, list[Line]] = {}

    def add(self, placed: Placed) -> None:
        gap = placed.point.gap
        if gap not in self._writers:
            printer = self.printer(placed.point)
            self._writers[gap] = Lines(printer, partial(self._call, placed.point.body, printer))
        self._steps.setdefault(gap, []).extend(self._writers[gap].block(placed.steps))

    def edited(self) -> Edited:
        """A snapshot follows any steps at its gap, so that it stands next to the change that it guards."""
        lines = {
            gap: steps if gap.ghost else _as_ghost(steps, self._is_plain_rust(gap))
            for gap, steps in self._steps.items()
        }
        for (gap, _), snapshot in self._snapshots.items():
            text = f"{'let' if gap.ghost else 'let ghost'} {snapshot.name} = {snapshot.value.text};"
            text = f"proof_decl! {{ {text} }}" if self._is_plain_rust(gap) else text
            lines[gap] = [*lines.get(gap, ()), Line(0, text, snapshot)]
        return insert(self._source, lines, self._results, self._lemmas)

    def _is_plain_rust(self, gap: Gap) -> bool:
        function = self._source.function_at(gap.block.start)
        return function is not None and not function.in_verus_macro

    def printer(self, point: Point) -> Printer:
        gap, function = point.gap, point.body.function
        if gap.room is Room.TAIL and gap not in self._results:
            declared = function.return_name if gap.block.parent is None else None
            self._results[gap] = declared or self._unused("result")
        taken = {variable.name for variable in point.current.values()} | {self._results.get(gap, "")}
        if gap.ghost:  # no `proof { }` will end the scope of our names before the author's next statement
            taken |= {
                token.text for token in leaves(function.nodes) if gap.offset <= token.start < gap.block.end
            }
        return _printer(point.body, partial(self._value, point), taken)

    def _call(self, body: Body, caller: Printer, call: Call) -> str:
        if not body.function.in_verus_macro:
            raise Unwritable
        lemma = lemma_text(call, caller, _paths(body), lambda: _printer(body, lambda _: None, ()))
        key = (body.module, *lemma.key)
        if key not in self._lemma_names:
            name = self._lemma_names[key] = self._unused(lemma.wanted_name, self._lemma_names.values())
            first, *rest = lemma.lines
            lines = self._lemmas.setdefault(body.function.container or body.function.start, [])
            lines += [
                *[Line(0, "")] * bool(lines),
                first._replace(text=f"proof fn {name}{first.text}"),
                *rest,
            ]
        return f"{self._lemma_names[key]}({lemma.arguments});"

    def _value(self, point: Point, term: Term) -> Expression | None:
        """A variable, `old(..)` or a snapshot. A sequence's snapshot holds its view, as people write it."""
        if variable := point.current.get(term):
            return Expression(
                self._results[point.gap] if variable.kind == "Return" else variable.name, variable.type
            )
        inner = term.args[-1] if term.op == VIEW else term
        constant = inner.args[0] if inner.op == CURRENT else inner
        if point.is_initial(constant):
            initial = next(v for v in point.current.values() if v.symbol == base_name(constant.op))
            return Expression(f"old({initial.name})", initial.type) if term is constant else None
        if constant not in point.earlier:
            return None
        variable, gap = point.earlier[constant]
        value = Expression(variable.name, variable.type)
        value = value.then("@", view_type(variable.type)) if inner is not term else value.value()
        changes = [
            change.offset
            for same, change in point.earlier.values()
            if same == variable and change.block is gap.block
        ]
        snapshot = self._snapshot(
            gap, f"{'old' if gap.offset == min(changes) else 'mid'}_{variable.name}", value
        )
        if point.gap in self._writers:
            snapshot.users += self._writers[point.gap].writing
        return Expression(snapshot.name, value.type)

    def _snapshot(self, gap: Gap, wanted: str, value: Expression) -> Let:
        if (gap, value.text) not in self._snapshots:
            blocks = enclosing(gap.block)
            near = [
                s.name
                for (g, _), s in self._snapshots.items()
                if g.block in blocks or gap.block in enclosing(g.block)
            ]
            self._snapshots[gap, value.text] = Let(self._unused(wanted, near), value)
        return self._snapshots[gap, value.text]

    def _unused(self, wanted: str, ours: Collection[str] = ()) -> str:
        names = (wanted + (str(n) if n > 1 else "") for n in count(1))
        return next(name for name in names if name not in self._source.identifiers and name not in ours)


def _paths(body: Body) -> Paths:
    return Paths(body.crate, body.module, body.source, body.function)


def _printer(body: Body, lookup: Callable[[Term], Expression | None], taken: Collection[str]) -> Printer:
    functions = {function.name for function in body.source.functions}
    return Printer(
        body.query.log, body.sst, _paths(body), lookup, lambda name: name in taken or name in functions
    )


def _as_ghost(lines: list[Line], plain_rust: bool) -> list[Line]:
    """Assertions may stand in the executable code of `verus!`. Anything else needs a `proof` block."""
    if not plain_rust and all(line.depth or line.text.startswith(("assert", "}")) for line in lines):
        return lines
    opening = "proof! {" if plain_rust else "proof {"
    return [Line(0, opening), *(line._replace(depth=line.depth + 1) for line in lines), Line(0, "}")]


def writable(placed: Placed) -> Steps:
    """The steps without those that we have no way to write."""
    steps = placed.steps
    while steps:
        try:
            Writer(placed.point.body.source).add(Placed(placed.point, steps))
            break
        except CannotWrite as failure:
            for step in failure.steps:
                lose(step, "it mentions something that we cannot write")
            steps = without(steps, failure.steps)
    return steps


def fact_text(fact: Fact) -> str | None:
    if fact.wording is None:
        return None
    point = fact.wording.point
    printer = Writer(point.body.source).printer(point)
    try:
        for binder in fact.wording.binders:
            if mentions(fact.wording.claim, binder.variables):
                printer.bind(binder.with_args([binder.body]))
        return printer.formula(fact.wording.claim)
    except Unwritable:
        return None
