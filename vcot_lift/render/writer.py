"""Write the steps of one function, with the snapshots and lemmas that they need."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import partial
from itertools import count
from typing import NamedTuple

from vcot_lift.argue.facts import Fact
from vcot_lift.argue.query import Chain
from vcot_lift.argue.steps import Call, Placed
from vcot_lift.edit.functions import FunctionPatch, Lemma
from vcot_lift.edit.insertion import Line, insert
from vcot_lift.edit.patch import Splice
from vcot_lift.encoding.checks import claim_of
from vcot_lift.encoding.symbols import CURRENT, VIEW, base_name
from vcot_lift.render.applications import view_type
from vcot_lift.render.expression import Expression, Unwritable
from vcot_lift.render.lemma_text import lemma_text
from vcot_lift.render.lines import Entry, Lines
from vcot_lift.render.paths import Paths
from vcot_lift.render.printer import Printer
from vcot_lift.render.wrapping import wrapped
from vcot_lift.smt.terms import Term, mentions, show
from vcot_lift.vc.points import Body, Point
from vcot_lift.verus.syntax.gaps import Gap, Room, enclosing
from vcot_lift.verus.syntax.lexer import leaves

_PIECES_OF_A_RAW_VALUE = 40


def write(chains: Sequence[Chain]) -> tuple[list[Entry], FunctionPatch]:
    """The patch's owners are positions of entries. Raises `CannotWrite` if a step has no spelling."""
    parts = [(chain, part) for chain in chains for part in chain.placed]
    if not parts:
        return [], FunctionPatch()
    writer, goals = _Writer(parts[0][1].point.body), Counter(part.point.gap for _, part in parts)
    for chain, part in parts:
        writer.add(part, _goal(chain, part.point.body) if goals[part.point.gap] > 1 else "")
    return writer.written()


def _goal(chain: Chain, body: Body) -> str:
    """What some steps are for, in the author's words."""
    site, kind = body.site(chain.obligation), claim_of(chain.obligation.message)
    at = site and (site.clause or site.at)
    if not at or (start := body.offset(at)) is None:
        return kind
    text = " ".join(body.source.text[start : body.source.offset(*at.end)].partition("//")[0].split())
    return f"{kind.partition(' ')[0] if site and site.clause else kind}: {text}"


class _Snapshot(NamedTuple):
    name: str
    entry: Entry


class _Writer:
    def __init__(self, body: Body) -> None:
        self._source, self._function = body.source, body.function
        self._steps: dict[Gap, list[Line]] = {}
        self._writers: dict[Gap, Lines] = {}
        self._snapshots: dict[tuple[Gap, str], _Snapshot] = {}
        self._results: dict[Gap, str] = {}
        self._lemmas: dict[str, tuple[Lemma, Call]] = {}  # by statement, each with its first call

    def add(self, placed: Placed, goal: str) -> None:
        gap = placed.point.gap
        if gap not in self._writers:
            printer = self.printer(placed.point)
            self._writers[gap] = Lines(printer, partial(self._call, placed.point.body, printer))
        self._steps.setdefault(gap, []).extend(
            [Line(0, f"// {goal}")] * bool(goal) + self._writers[gap].block(placed.steps)
        )

    def written(self) -> tuple[list[Entry], FunctionPatch]:
        """A snapshot follows any steps at its gap, so that it stands next to the change that it guards."""
        plain_rust, start = not self._function.in_verus_macro, self._function.start
        lines = {
            gap: steps if gap.ghost else _as_ghost(steps, plain_rust) for gap, steps in self._steps.items()
        }
        for (gap, _), (_, entry) in self._snapshots.items():
            lines[gap] = [*lines.get(gap, ()), Line(0, entry.heading, entry)]
        splices = insert(self._source, lines, self._results)
        calls = {entry.steps[0]: entry for *_, entry in splices if entry and entry.kind == "call"}
        numbers: dict[Entry, int] = {}

        def number(entry: Entry | None) -> int | None:
            return numbers.setdefault(entry, len(numbers)) if entry else None

        patch = FunctionPatch(
            tuple(
                Splice(at - start, at - start, self._fitted(text, at), number(entry))
                for at, _, text, entry in splices
            ),
            tuple(
                lemma._replace(
                    lines=tuple(Line(*line[:2], number(line.owner or calls[call])) for line in lemma.lines)
                )
                for lemma, call in self._lemmas.values()
            ),
        )
        return list(numbers), patch

    def _fitted(self, text: str, at: int) -> str:
        """A splice that holds a line starts with the line break and the indent, unless the line has begun."""
        line = text.lstrip()
        lead = text[: len(text) - len(line)]
        new_line = lead if "\n" in lead else f"{self._source.newline}{self._source.indent(at)}    "
        return lead + new_line.join(wrapped(line, len(new_line.lstrip("\r\n").expandtabs(4))))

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
        text = lemma_text(call, caller, _paths(body), lambda: _printer(body, lambda _: None, ()))
        statement = " ".join(line.text for line in text.statement)
        if statement not in self._lemmas:
            name = self._unused(text.wanted_name, [lemma.name for lemma, _ in self._lemmas.values()])
            first, *rest = text.statement
            lines = (Line(0, f"proof fn {name}{first.text}"), *rest, Line(0, "{"), *text.body, Line(0, "}"))
            margin = len(self._source.indent(self._function.container or self._function.start))
            fitted = (
                line._replace(text=part)
                for line in lines
                for part in wrapped(line.text, margin + 4 * line.depth)
            )
            self._lemmas[statement] = Lemma(name, statement, tuple(fitted)), call
        return f"{self._lemmas[statement][0].name}({text.arguments});"

    def _value(self, point: Point, term: Term) -> Expression | None:
        """A variable, `old(..)` or a snapshot. A sequence's snapshot holds its view, as people write it."""
        if variable := point.current.get(term):
            return Expression(
                self._results[point.gap] if variable.is_result else variable.name, variable.type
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
            snapshot.entry.steps += self._writers[point.gap].writing
        return Expression(snapshot.name, value.type)

    def _snapshot(self, gap: Gap, wanted: str, value: Expression) -> _Snapshot:
        if (gap, value.text) not in self._snapshots:
            blocks = enclosing(gap.block)
            near = [
                s.name
                for (g, _), s in self._snapshots.items()
                if g.block in blocks or gap.block in enclosing(g.block)
            ]
            name = self._unused(wanted, near)
            text = f"{'let' if gap.ghost else 'let ghost'} {name} = {value.text};"
            text = text if self._function.in_verus_macro else f"proof_decl! {{ {text} }}"
            self._snapshots[gap, value.text] = _Snapshot(name, Entry("let", text, []))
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
    if not plain_rust and all(line.depth or line.text.startswith(("assert", "}", "//")) for line in lines):
        return lines
    opening = "proof! {" if plain_rust else "proof {"
    return [Line(0, opening), *(line._replace(depth=line.depth + 1) for line in lines), Line(0, "}")]


def fact_text(chain: Chain, fact: Fact) -> str | None:
    """The fact in Verus syntax, unless it mentions a value with no name."""
    if (wording := chain.wordings.get(fact)) is None:
        return None
    printer = _Writer(wording.point.body).printer(wording.point)
    try:
        for binder in wording.binders:
            if mentions(wording.claim, binder.variables):
                printer.bind(binder.with_args([binder.body]))
        return printer.formula(wording.claim)
    except Unwritable:
        return None


def describe(chain: Chain, fact: Fact) -> str:
    """The fact in Verus syntax, or in the solver's where a value has no name."""
    values = (show(value, _PIECES_OF_A_RAW_VALUE) for value in fact.values)
    return fact_text(chain, fact) or f"(instance {' '.join([fact.qid, *values])})"
