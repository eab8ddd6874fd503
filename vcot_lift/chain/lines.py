"""Lay steps out as lines of Verus."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from vcot_lift.chain.aliases import aliases
from vcot_lift.chain.steps import Assert, Call, Cases, Choose, Forall, Step, Steps, walk
from vcot_lift.decompile.expression import Expression, Unwritable
from vcot_lift.decompile.printer import Printer
from vcot_lift.smt.terms import Term, conjoin, mentions, split_implication
from vcot_lift.verus.edits import Line

_WIDTH = 88


@dataclass(eq=False)
class Let:
    """A `let` of ours, kept for the steps in `users`."""

    name: str
    value: Expression
    users: list[Step] = field(default_factory=list)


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
                yield Line(0, f"let {name} = {value.text};", Let(name, value, self.writing))

    def _steps(self, steps: Steps, depth: int) -> Iterator[Line]:
        for step in steps:
            self.writing = [step]
            if isinstance(step, Call):
                yield Line(depth, self._call(step), step)
            elif isinstance(step, Choose):
                names, header, body = self._printer.bind(step.claim)
                pattern = names[0] if len(names) == 1 else f"({', '.join(names)})"
                yield Line(depth, f"let {pattern} = choose{header} {self._printer.formula(body)};", step)
            elif isinstance(step, Cases):
                yield from self._cases(step, depth)
            else:
                with self._printer.scope():
                    yield from self._assertion(step, depth)

    def _cases(self, step: Cases, depth: int, before: str = "") -> Iterator[Line]:
        self.writing = [step]
        yield Line(depth, f"{before}if {self._printer.formula(step.claim)} {{", step)
        with self._printer.scope():
            yield from self._steps(step.body, depth + 1)
        if len(step.otherwise) == 1 and isinstance(step.otherwise[0], Cases):
            yield from self._cases(step.otherwise[0], depth, "} else ")
            return
        if step.otherwise:
            yield Line(depth, "} else {", step)
            with self._printer.scope():
                yield from self._steps(step.otherwise, depth + 1)
        yield Line(depth, "}", step)

    def _assertion(self, step: Assert | Forall, depth: int) -> Iterator[Line]:
        *first, last = (
            self._forall(step.claim)
            if isinstance(step, Forall)
            else [f"assert({self._printer.formula(step.claim)})"]
        )
        ending = " by {" if step.body else " by {}" if isinstance(step, Forall) else ";"
        yield from (Line(depth, text, step) for text in first)
        yield Line(depth + bool(first), last + ending + _comment(step), step)
        if step.body:
            yield from self._steps(step.body, depth + 1)
            yield Line(depth, "}", step)

    def _forall(self, claim: Term) -> list[str]:
        _, header, body = self._printer.bind(claim)
        premises, conclusion = split_implication(body)
        if not premises:
            return [f"assert forall{header} {self._printer.formula(conclusion)}"]
        opening = f"assert forall{header} {self._printer.formula(conjoin(premises))}"
        closing = f"implies {self._printer.formula(conclusion)}"
        return [opening, closing] if len(opening + closing) > _WIDTH else [f"{opening} {closing}"]


def _comment(step: Step) -> str:
    reasons = dict.fromkeys(fact.reason.phrase for fact in step.facts if fact.reason.phrase)
    return f" // {'for' if isinstance(step, Forall) else 'by'} {', '.join(reasons)}" if reasons else ""
