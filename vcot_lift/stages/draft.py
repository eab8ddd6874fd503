"""The mechanical lift as text, with a way back from each inserted line to its step."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from vcot_lift.chain.facts import Status
from vcot_lift.chain.lifter import Chain
from vcot_lift.chain.lines import Let
from vcot_lift.chain.steps import Placed, Step, walk, without
from vcot_lift.chain.writer import Writer, writable
from vcot_lift.decompile.program import Program
from vcot_lift.verus.edits import Edited
from vcot_lift.verus.gate import Edit


class Draft:
    def __init__(self, program: Program, chains: list[Chain]) -> None:
        self.program, self.chains = program, chains
        self.withdrawn = 0
        self._write()

    def steps_at(self, file: str, start: int, end: int) -> list[Step]:
        """The steps written on, or needing a snapshot on, a stretch of the lifted text."""
        spans = self.files[file].spans if file in self.files else []
        owners = [owner for span, owner in spans if span.start < end and start < span.end]
        found = (owner.users if isinstance(owner, Let) else [owner] for owner in owners)
        return [step for steps in found for step in steps if isinstance(step, Step)]

    def withdraw(self, steps: Collection[Step], why: str) -> None:
        """Take steps out, with whatever stands in or relies on them."""
        for chain in self.chains:
            before = list(steps_of([chain]))
            if any(step in steps for step in before):
                kept = [
                    Placed(p.point, writable(Placed(p.point, without(p.steps, steps)))) for p in chain.placed
                ]
                chain.placed = [part for part in kept if part.steps]
                after = list(steps_of([chain]))
                chain.leap_after = None if after else chain.leap_before
                self.withdrawn += len(before) - len(after)
                remaining = {fact for step in after for fact in step.facts}
                for fact in (fact for step in before for fact in step.facts if fact not in remaining):
                    fact.status, fact.why = Status.MISSING, why
        self._write()

    def _write(self) -> None:
        writers: dict[str, Writer] = {}
        for chain in self.chains:
            for part in chain.placed:
                body = part.point.body
                writers.setdefault(body.file, Writer(body.source)).add(part)
        self.files: dict[str, Edited] = {file: writer.edited() for file, writer in writers.items()}
        folder, source = self.program.folder, self.program.source
        self.edits = {file: Edit(folder / file, source(file), new.text) for file, new in self.files.items()}


def steps_of(chains: Iterable[Chain]) -> Iterable[Step]:
    return (step for chain in chains for part in chain.placed for step in walk(part.steps))
