"""Lay steps out as lines of Verus."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from vcot_lift.argue.steps import Call, Cases, Choose, Forall, Step, Steps, kind_of, walk
from vcot_lift.edit.insertion import Line
from vcot_lift.render.aliases import aliases
from vcot_lift.render.expression import Unwritable
from vcot_lift.render.printer import Printer
from vcot_lift.smt.terms import Term, conjoin, mentions, split_implication


@dataclass(eq=False)
class Entry:
    """One thing written, which owns its lines: a step, or a `let` that is kept for some steps."""

    kind: str
    heading: str
    steps: list[Step]


class CannotWrite(Exception):
    def __init__(self, steps: list[Step]) -> None:
        self.steps = steps


class Lines:
    """Writes the steps of one block. `call` gives the text that calls a step's lemma."""

    def __init__(self, printer: Printer, call: Callable[[Call], str]) -> None:
        self._printer, self._call = printer, call
        self.writing: list[Step] = []  # the steps that the text now being printed is for

    def block(self, steps: Steps) -> list[Line]:
        try:
            return [*self._aliases(steps), *self._steps(steps, 0)]
        except Unwritable:
            raise CannotWrite(self.writing) from None

    def _aliases(self, steps: Steps) -> Iterator[Line]:
        own = tuple(step for step in steps if not isinstance(step, Call))
        for term, wanted in aliases(own).items():
            if not self._printer.has_name(term):
                self.writing = [step for step in walk(own) if mentions(step.claim, [term])]
                value = self._printer.expression(term)
                name = self._printer.define(term, wanted, value.type)
                text = f"let {name} = {value.text};"
                yield Line(0, text, Entry("let", text, self.writing))

    def _steps(self, steps: Steps, depth: int) -> Iterator[Line]:
        for step in steps:
            self.writing = [step]
            if isinstance(step, Call):
                yield _heading(depth, self._call(step), step)
            elif isinstance(step, Choose):
                names, header, body = self._printer.bind(step.claim)
                pattern = names[0] if len(names) == 1 else f"({', '.join(names)})"
                yield _heading(depth, f"let {pattern} = choose{header} {self._printer.formula(body)};", step)
            elif isinstance(step, Cases):
                yield from self._cases(step, depth)
            else:
                with self._printer.scope():
                    yield from self._assertion(step, depth)

    def _cases(self, step: Cases, depth: int, before: str = "") -> Iterator[Line]:
        self.writing = [step]
        yield (heading := _heading(depth, f"{before}if {self._printer.formula(step.claim)} {{", step))
        with self._printer.scope():
            yield from self._steps(step.body, depth + 1)
        if len(step.otherwise) == 1 and isinstance(step.otherwise[0], Cases):
            yield from self._cases(step.otherwise[0], depth, "} else ")
            return
        if step.otherwise:
            yield Line(depth, "} else {", heading.owner)
            with self._printer.scope():
                yield from self._steps(step.otherwise, depth + 1)
        yield Line(depth, "}", heading.owner)

    def _assertion(self, step: Step, depth: int) -> Iterator[Line]:
        claim = (
            self._forall(step.claim)
            if isinstance(step, Forall)
            else f"assert({self._printer.formula(step.claim)})"
        )
        ending = " by {" if step.body else " by {}" if isinstance(step, Forall) else ";"
        yield (heading := _heading(depth, claim + ending + _comment(step), step))
        if step.body:
            yield from self._steps(step.body, depth + 1)
            yield Line(depth, "}", heading.owner)

    def _forall(self, claim: Term) -> str:
        _, header, body = self._printer.bind(claim)
        premises, conclusion = split_implication(body)
        supposed = f"{self._printer.formula(conjoin(premises))} implies " if premises else ""
        return f"assert forall{header} {supposed}{self._printer.formula(conclusion)}"


def _heading(depth: int, text: str, step: Step) -> Line:
    return Line(depth, text, Entry(kind_of(step), text, [step]))


def _comment(step: Step) -> str:
    reasons = dict.fromkeys(fact.reason.phrase for fact in step.facts if fact.reason.phrase)
    credit = f"{'for' if isinstance(step, Forall) else 'by'} {', '.join(reasons)}" if reasons else ""
    return f" // {text}" if (text := ", ".join(filter(None, (credit, step.note)))) else ""
