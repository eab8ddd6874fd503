"""A program whose queries are parsed once, with what stands at the positions that they mention."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

from vcot_lift.encoding.log import Command, Log, Query
from vcot_lift.encoding.sst import Position, position
from vcot_lift.encoding.symbols import rust_path
from vcot_lift.vc.program import Program
from vcot_lift.verus.hints import is_trusted
from vcot_lift.verus.items import all_items
from vcot_lift.verus.syntax import Function, Span

_FUEL = re.compile(r"\(\s*fuel_bool\s+fuel%([^\s()]+)")


class Library(Program):
    def queries(self) -> Iterator[Query]:
        return iter(self._queries)

    @cached_property
    def queries_of(self) -> dict[str, list[Query]]:
        """By the name of their function, in the order in which Verus checked the functions."""
        grouped: dict[str, list[Query]] = {}
        for query in self._queries:
            grouped.setdefault(query.function, []).append(query)
        return grouped

    def owns(self, at: Position | None) -> Position | None:
        """The position, if it is in the crate and not in a library."""
        return at if at and at.file in self.capture.sources else None

    def position_of(self, file: str, span: Span) -> Position:
        source = self.source(file)
        first, last = source.line(span.start), source.line(span.end)
        return Position(
            file, first, span.start - source.offset(first, 0), last, span.end - source.offset(last, 0)
        )

    def text(self, at: Position) -> str:
        """What stands there, on one line. A library's source is not at hand."""
        if not self.owns(at):
            return ""
        source = self.source(at.file)
        return " ".join(source.text[source.offset(*at.start) : source.offset(*at.end)].split())

    def checked_at(self, at: Position | None) -> str | None:
        """The name of the function that stands there, if Verus checked it."""
        if at is None or not self.owns(at):
            return None
        source = self.source(at.file)
        return self._names.get(source.function_at(source.offset(*at.start)))

    def trusts(self, at: Position | None) -> bool:
        """Whether the crate itself declares, without proof, the contract that stands there."""
        if at is None or not self.owns(at):
            return False
        source = self.source(at.file)
        offset, items = source.offset(*at.start), all_items(source.items)
        return any(
            item.start <= offset < item.end and not item.members and is_trusted(item) for item in items
        )

    def declared(self, log: Log, symbol: str) -> Position | None:
        return self._sst(log.name).declared_at(rust_path(symbol))

    def lemma_behind(self, log: Log, axiom: Command) -> Position | None:
        """Where the broadcast lemma stands that an axiom of the log states."""
        fuel = _FUEL.search(axiom.text) if axiom.section == "Broadcast" else None
        return self.declared(log, fuel[1]) if fuel else None

    def definition_behind(self, axiom: Command) -> Position | None:
        """Where the recursive spec function stands that an axiom defines, if its termination is checked."""
        queries = self.queries_of.get(axiom.owner, []) if axiom.section == "Function-Axioms" else []
        return next((position(query.span) for query in queries if query.kind == "Spec-Termination"), None)

    @cached_property
    def _queries(self) -> list[Query]:
        return list(super().queries())

    @cached_property
    def _names(self) -> dict[Function | None, str]:
        return {found[1]: query.function for query in self._queries if (found := self.function(query))}
