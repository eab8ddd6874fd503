"""A program whose queries are parsed once, with what stands at the positions that they mention."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from vcot_lift.encoding.log import Command, Query
from vcot_lift.encoding.sst import Position, position
from vcot_lift.explain import spelling
from vcot_lift.explain.spelling import Declared
from vcot_lift.vc.program import Program
from vcot_lift.verus.syntax import Function, Item, Span
from vcot_lift.verus.syntax.hints import is_trusted
from vcot_lift.verus.syntax.items import all_items


class Unit(NamedTuple):
    """A function that Verus checked. Two methods of one type can have the same name."""

    name: str
    function: Function | None  # None if a macro generates it


class Library(Program):
    def queries(self) -> Iterator[Query]:
        return iter(self._queries)

    @cached_property
    def queries_of(self) -> dict[Unit, list[Query]]:
        """In the order in which Verus checked the functions."""
        grouped: dict[Unit, list[Query]] = {}
        for query in self._queries:
            found = self.function(query)
            grouped.setdefault(Unit(query.function, found and found[1]), []).append(query)
        return grouped

    @cached_property
    def declared(self) -> dict[str, Declared]:
        return spelling.declarations(self.capture.logs)

    @cached_property
    def own(self) -> list[Declared]:
        """The functions of the crate itself."""
        crates = {unit.name.partition("::")[0] for unit in self.queries_of}
        return [d for d in self.declared.values() if self.owns(d.at) or d.module.partition("::")[0] in crates]

    @cached_property
    def rejected(self) -> set[tuple[str, str]]:
        return spelling.rejections(self.capture.logs)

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

    def item_at(self, at: Position | None) -> Item | None:
        """The innermost item of the crate that holds a position."""
        if at is None or not self.owns(at):
            return None
        source = self.source(at.file)
        offset = source.offset(*at.start)
        return next((i for i in reversed([*all_items(source.items)]) if i.start <= offset < i.end), None)

    def keepers(self, path: str) -> list[Declared]:
        """The crate's functions that answer for a contract: for a trait's method, every implementation."""
        return self._keepers.get(path, [])

    def checks(self, declared: Declared) -> list[Unit]:
        """Where Verus checked a function."""
        item = self.item_at(declared.at)
        return [
            unit
            for unit in self._units_named.get(declared.path.rpartition("::")[2], ())
            if (unit.function and unit.function is item)
            or any(position(query.span) == declared.at for query in self.queries_of[unit])
        ]

    def trusts(self, declared: Declared) -> bool:
        """Whether the crate declares a function's contract without proof."""
        item = self.item_at(declared.at)
        says_so = declared.is_external or bool(item and not item.members and is_trusted(item))
        return says_so and not self.checks(declared) and not self.machine_at(declared.at)

    def has_body(self, declared: Declared) -> bool:
        item = self.item_at(declared.at)
        return isinstance(item, Function) and item.braces is not None

    def machine_at(self, at: Position | None) -> list[Unit]:
        """The proofs of the state machine that stands there. They justify the contracts that it generates."""
        item = self.item_at(at)
        if not (item and item.keyword == "macro" and "state_machine" in item.name):
            return []
        return [u for u, (first, *_) in self.queries_of.items() if self.item_at(position(first.span)) is item]

    def lemma_behind(self, axiom: Command) -> Position | None:
        """Where the broadcast lemma stands that an axiom of the log states."""
        declared = self.declared.get(spelling.lemma_in(axiom) or "")
        return declared.at if declared else None

    @cached_property
    def _queries(self) -> list[Query]:
        return list(super().queries())

    @cached_property
    def _keepers(self) -> dict[str, list[Declared]]:
        index: dict[str, list[Declared]] = {}
        for declared in self.own:
            for path in filter(None, (declared.path, declared.implements)):
                index.setdefault(path, []).append(self.declared.get(declared.inherits, declared))
        return index

    @cached_property
    def _units_named(self) -> dict[str, list[Unit]]:
        index: dict[str, list[Unit]] = {}
        for unit in self.queries_of:
            index.setdefault(unit.name.rpartition("::")[2], []).append(unit)
        return index
