"""Who in a crate answers for a contract. Functions are named as in `Program.queries`."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from vcot_lift.encoding.functions import SstFunction
from vcot_lift.encoding.positions import Position
from vcot_lift.vc.program import Program
from vcot_lift.verus.syntax import Function
from vcot_lift.verus.syntax.hints import is_trusted


class Guarantee(NamedTuple):
    """What stands behind one function's contract."""

    proved_in: tuple[str, ...]
    trusted: bool = False  # the crate declares it without proof
    unchecked: bool = False  # Verus asked Z3 nothing about a body that should earn it
    states_absurdity: bool = False  # it says that its preconditions are never met


class Guarantors:
    def __init__(self, program: Program) -> None:
        self._program, functions = program, program.logs.functions
        crates = {query.function.partition("::")[0] for query in program.logs.queries}
        self.own = [f for f in functions.values() if program.owns(f.at) or f.module.split("::")[0] in crates]
        self._answering, self._checked = defaultdict[str, list[SstFunction]](list), dict[str, list[str]]()
        for function in self.own:
            for path in filter(None, (function.path, function.implements)):
                self._answering[path].append(functions.get(function.inherits, function))
        for name in program.queries:
            self._checked.setdefault(name.rpartition("::")[2], []).append(name)

    def of(self, path: str) -> list[SstFunction]:
        """For a trait's method, every implementation. A library's function has none."""
        return self._answering.get(path, [])

    def guarantees(self, path: str, caller: str = "") -> list[Guarantee]:
        return [self._guarantee(function, caller) for function in self.of(path)]

    def checks(self, function: SstFunction) -> list[str]:
        """Where Verus checked a function."""
        program, item = self._program, self._program.item_at(function.at)
        return [
            name
            for name in self._checked.get(function.path.rpartition("::")[2], ())
            if (item and program.definition(name)[1] is item)
            or any(query.at == function.at for query in program.queries[name])
        ]

    def _guarantee(self, function: SstFunction, caller: str) -> Guarantee:
        item, checks = self._program.item_at(function.at), self.checks(function)
        says_so = function.is_external or bool(item and not item.members and is_trusted(item))
        machine = self._machine_at(function.at) if says_so else []
        trusted = says_so and not checks and not machine
        has_body = isinstance(item, Function) and item.braces is not None
        return Guarantee(
            (*checks, *(() if caller in machine else machine)),
            trusted,
            unchecked=has_body and not (checks or trusted),
            states_absurdity=self._states_absurdity(function.at),
        )

    def _machine_at(self, at: Position | None) -> list[str]:
        """The proofs of the state machine that stands there. They justify the contracts that it generates."""
        program, item = self._program, self._program.item_at(at)
        if not (item and item.keyword == "macro" and "state_machine" in item.name):
            return []
        return [name for name, (first, *_) in program.queries.items() if program.item_at(first.at) is item]

    def _states_absurdity(self, at: Position | None) -> bool:
        if at is None or not isinstance(function := self._program.item_at(at), Function):
            return False
        text = self._program.source(at.file).text
        said = {(c.keyword, text[slice(*span)]) for c in function.clauses for span in c.expressions}
        return ("ensures", "false") in said and any(keyword == "requires" for keyword, _ in said)
