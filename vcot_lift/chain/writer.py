"""Write the steps of one function as lines of Verus, with the snapshots that they need."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count

from vcot_lift.chain.aliases import aliases
from vcot_lift.chain.facts import Fact
from vcot_lift.chain.replay import lose
from vcot_lift.chain.steps import Assert, Cases, Choose, Forall, Placed, Step, Steps, walk, without
from vcot_lift.decompile.applications import view_type
from vcot_lift.decompile.expression import NAT, Expression
from vcot_lift.decompile.paths import Paths, Unwritable
from vcot_lift.decompile.points import Point
from vcot_lift.decompile.printer import Printer
from vcot_lift.decompile.sites import base_name
from vcot_lift.decompile.symbols import CURRENT, VEC_LEN, VIEW
from vcot_lift.smt.terms import Term, conjoin, mentions, split_implication
from vcot_lift.verus.edits import Edited, Line, insert
from vcot_lift.verus.gaps import Gap, Room, enclosing
from vcot_lift.verus.syntax import Source

_WIDTH = 88


@dataclass(eq=False)
class Snapshot:
    """`let ghost name = value;`, kept for the steps in `users`."""

    gap: Gap
    name: str
    value: Expression
    users: list[Step] = field(default_factory=list)


class Writer:
    """Collects the lines for one file."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._steps: dict[Gap, list[Line]] = {}
        self._needs_proof_block: set[Gap] = set()
        self._snapshots: dict[tuple[Gap, str], Snapshot] = {}
        self._chosen: dict[Gap, set[str]] = {}
        self.result_names: dict[Gap, str] = {}
        self._aliases: dict[Gap, dict[Term, Expression]] = {}
        self._writing: list[Step] = []

    def add(self, placed: Placed) -> None:
        gap, printer = placed.point.gap, self._printer(placed.point)
        self._writing = list(placed.steps)
        lines = self._steps.setdefault(gap, [])
        known = self._aliases.setdefault(gap, {})
        for term, wanted in aliases(placed.steps).items():
            if term not in known:
                self._writing = [step for step in walk(placed.steps) if mentions(step.claim, [term])]
                value = printer.expression(term)
                known[term] = Expression(self._unused(wanted, gap), value.type)
                self._chosen[gap].add(known[term].text)
                lines.append(
                    Line(
                        0,
                        f"let {known[term].text} = {value.text};",
                        Snapshot(gap, known[term].text, value, self._writing),
                    )
                )
        lines += list(self._lines(placed.steps, printer, 0, self._chosen[gap].update))
        if not gap.ghost and (known or not all(isinstance(step, Assert | Forall) for step in placed.steps)):
            self._needs_proof_block.add(gap)

    def _printer(self, point: Point) -> Printer:
        gap, body = point.gap, point.body
        if gap.room is Room.TAIL and gap not in self.result_names:
            declared = body.function.return_name if gap.block.parent is None else None
            self.result_names[gap] = declared or self._unused("result", gap)
        chosen = self._chosen.setdefault(gap, set())
        in_scope = {variable.name for variable in point.current.values()} | {self.result_names.get(gap)}
        return Printer(
            body.query.log,
            body.sst,
            Paths(body.crate, body.module, body.source, body.function),
            lambda term: self._aliases.get(gap, {}).get(term) or self._value(term, point),
            lambda name: name in in_scope or name in chosen or body.function.name == name,
        )

    def edited(self) -> Edited:
        """A snapshot follows any steps at its gap, so that it stands next to the change that it guards."""
        lines = {}
        for gap, steps in self._steps.items():
            indented = [line._replace(depth=line.depth + 1) for line in steps]
            lines[gap] = (
                [Line(0, "proof {"), *indented, Line(0, "}")]
                if gap in self._needs_proof_block
                else list(steps)
            )
        for snapshot in self._snapshots.values():
            keyword = "let" if snapshot.gap.ghost else "let ghost"
            lines.setdefault(snapshot.gap, []).append(
                Line(0, f"{keyword} {snapshot.name} = {snapshot.value.text};", snapshot)
            )
        return insert(self._source, lines, self.result_names)

    def _lines(
        self, steps: Steps, printer: Printer, depth: int, reserve: Callable[[list[str]], None]
    ) -> Iterator[Line]:
        for step in steps:
            self._writing = [step]
            if isinstance(step, Choose):
                names, header, body = printer.bind(step.claim)
                reserve(names)
                pattern = names[0] if len(names) == 1 else f"({', '.join(names)})"
                yield Line(depth, f"let {pattern} = choose{header} {printer.formula(body)};", step)
                continue
            with printer.scope():
                opening = self._opening(step, printer)
                comment = _comment(step)
                if not step.body and isinstance(step, Assert):
                    yield Line(depth, f"{opening[0]};{comment}", step)
                    continue
                opening[-1] += " {" if isinstance(step, Cases) else " by {" + "}" * (not step.body) + comment
                yield from (Line(depth + bool(n), text, step) for n, text in enumerate(opening))
                yield from self._lines(step.body, printer, depth + 1, lambda _: None)
            if isinstance(step, Cases) and step.otherwise:
                with printer.scope():
                    yield from self._otherwise(step, printer, depth)
            elif step.body:
                yield Line(depth, "}", step)

    def _otherwise(self, step: Cases, printer: Printer, depth: int) -> Iterator[Line]:
        if len(step.otherwise) == 1 and isinstance(step.otherwise[0], Cases):
            first, *rest = self._lines(step.otherwise, printer, depth, lambda _: None)
            yield from (first._replace(text="} else " + first.text), *rest)
        else:
            yield Line(depth, "} else {", step)
            yield from self._lines(step.otherwise, printer, depth + 1, lambda _: None)
            yield Line(depth, "}", step)

    def _opening(self, step: Step, printer: Printer) -> list[str]:
        if not isinstance(step, Forall):
            claim = printer.formula(step.claim)
            return [f"if {claim}" if isinstance(step, Cases) else f"assert({claim})"]
        _, header, body = printer.bind(step.claim)
        premises, conclusion = split_implication(body)
        if not premises:
            return [f"assert forall{header} {printer.formula(conclusion)}"]
        parts = [
            f"assert forall{header} {printer.formula(conjoin(premises))}",
            f"implies {printer.formula(conclusion)}",
        ]
        return parts if sum(map(len, parts)) > _WIDTH else [" ".join(parts)]

    def _value(self, term: Term, point: Point) -> Expression | None:
        """A variable, `old(..)` or a snapshot. A sequence's snapshot holds its view, as people write it."""
        if variable := point.current.get(term):
            name = self.result_names[point.gap] if variable.kind == "Return" else variable.name
            return Expression(name, variable.type)
        inner = term.args[-1] if term.op in (VIEW, VEC_LEN) else term
        constant = inner.args[0] if inner.op == CURRENT else inner
        if constant in point.current:
            return None
        if point.is_initial(constant):
            initial = next(v for v in point.current.values() if v.symbol == base_name(constant.op))
            return Expression(f"old({initial.name})", initial.type) if term is constant else None
        if constant not in point.earlier:
            return None
        variable, gap = point.earlier[constant]
        value = Expression(variable.name, variable.type)
        value = value.then("@", view_type(variable.type)) if inner is not term else value.value()
        changes = [g for v, g in point.earlier.values() if v is variable and g.block is gap.block]
        age = "old" if gap.offset == min(change.offset for change in changes) else "mid"
        snapshot = self._snapshot(gap, f"{age}_{variable.name}", value)
        return snapshot.then(".len()", NAT) if term.op == VEC_LEN else snapshot

    def _snapshot(self, gap: Gap, name: str, value: Expression) -> Expression:
        if (gap, value.text) not in self._snapshots:
            self._snapshots[gap, value.text] = Snapshot(gap, self._unused(name, gap), value)
        snapshot = self._snapshots[gap, value.text]
        snapshot.users += self._writing
        return Expression(snapshot.name, value.type)

    def _unused(self, wanted: str, gap: Gap) -> str:
        overlapping = [
            s
            for s in self._snapshots.values()
            if s.gap.block in enclosing(gap.block) or gap.block in enclosing(s.gap.block)
        ]
        taken = (
            self._source.identifiers
            | {snapshot.name for snapshot in overlapping}
            | self._chosen.get(gap, set())
        )
        return next(name for n in count(1) if (name := wanted + (str(n) if n > 1 else "")) not in taken)


def writable(placed: Placed) -> Steps:
    """The steps without those that we have no way to write."""
    steps = placed.steps
    while steps:
        writer = Writer(placed.point.body.source)
        try:
            writer.add(Placed(placed.point, steps))
            break
        except Unwritable:
            lose(writer._writing[0], "it mentions something that we cannot write")
            steps = without(steps, writer._writing)
    return steps


def fact_text(fact: Fact) -> str | None:
    if fact.wording is None:
        return None
    point = fact.wording.point
    printer = Writer(point.body.source)._printer(point)
    try:
        for binder in fact.wording.binders:
            if mentions(fact.wording.claim, binder.variables):
                printer.bind(binder.with_args([binder.body]))
        return printer.formula(fact.wording.claim)
    except Unwritable:
        return None


def _comment(step: Step) -> str:
    reasons = dict.fromkeys(fact.reason.phrase for fact in step.facts if fact.reason.phrase)
    return (
        f" // {'for' if isinstance(step, Forall) else 'by'} {', '.join(reasons)}"
        if reasons and not isinstance(step, Cases)
        else ""
    )
