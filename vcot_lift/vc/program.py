"""A capture and the source that it was made from, as the verification conditions of each function."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from vcot_lift.encoding.bundle import Logs
from vcot_lift.encoding.log import Backend, Query, Section
from vcot_lift.encoding.lowering import Assume, Obligation, statements
from vcot_lift.encoding.positions import Position
from vcot_lift.encoding.sites import Outline
from vcot_lift.files import read_text
from vcot_lift.toolchain.capture import Capture
from vcot_lift.toolchain.run import Run
from vcot_lift.vc.points import Body
from vcot_lift.verus.syntax import Function, Item, Source, Span
from vcot_lift.verus.syntax.items import all_items


@dataclass(frozen=True, eq=False)
class QueryVc:
    query: Query
    statements: list[Assume | Obligation] = field(repr=False)
    body: Body | None = field(repr=False)  # if it checks statements that the author wrote

    @property
    def obligations(self) -> list[Obligation]:
        return [statement for statement in self.statements if isinstance(statement, Obligation)]

    @cached_property
    def given(self) -> list[Assume]:
        return list(map(Assume, self.query.given))

    def locate(self, obligation: Obligation) -> Position:
        """Its invariant or postcondition if it has one, else its statement, else the query's place."""
        if self.body and (site := self.body.site(obligation)):
            for at in (site.clause, site.at):
                if at and self.body.offset(at) is not None:
                    return at
        return self.query.at


@dataclass(frozen=True, eq=False)
class FunctionVc:
    """All that Verus asks about one function, in its order: loops come before the function's own query."""

    name: str  # its whole path
    file: str
    syntax: Function | None = field(repr=False)  # None if a macro generates it
    queries: tuple[QueryVc, ...] = field(repr=False)
    warnings: tuple[str, ...]  # about what we do not understand in its logs

    @property
    def path(self) -> str:
        """Its name in Verus's logs."""
        return self.queries[0].query.function

    @cached_property
    def obligations(self) -> list[Obligation]:
        return [obligation for vc in self.queries for obligation in vc.obligations]

    @property
    def module(self) -> str:
        return next((vc.body.module for vc in self.queries if vc.body), self.path.rpartition("::")[0])


class Program:
    """`texts` stand in for files, which are named as in the capture. The others are read from `folder`."""

    def __init__(self, capture: Capture, folder: Path, texts: Mapping[str, str] = {}) -> None:
        self.capture, self.folder = capture, folder
        self.logs = Logs(capture.logs, capture.verus_version, capture.queries)
        self._sources = {file: Source(text) for file, text in texts.items()}
        self._functions: dict[str, FunctionVc] = {}

    def edited(self, texts: Mapping[str, str], run: Run) -> Program:
        """The same crate with new text for some files, and Verus's run on that."""
        program = Program(replace(self.capture, logs=run.logs, queries=run.queries), self.folder, texts)
        program._sources = self._sources | program._sources
        return program

    def source(self, file: str) -> Source:
        if file not in self._sources:
            self._sources[file] = Source(read_text(self.folder / file))
        return self._sources[file]

    @cached_property
    def queries(self) -> dict[str, list[Query]]:
        """By the name of their function, in the order in which Verus checked the functions.

        Verus gives two traits' methods of one type the same name. The second is `crate#2::Type::method` here.
        """
        grouped: dict[str, list[Query]] = {}
        counts, namesakes = Counter(q.function for q in self.logs.queries), dict[str, list[object]]()
        for query in self.logs.queries:
            syntax = self._function_of(query) if counts[query.function] > 1 else None
            if syntax not in (seen := namesakes.setdefault(query.function, [None])):
                seen.append(syntax)
            number = seen.index(syntax)
            name = query.function.replace("::", f"#{number}::", 1) if number > 1 else query.function
            grouped.setdefault(name, []).append(query)
        return grouped

    def function(self, name: str) -> FunctionVc:
        if name not in self._functions:
            file, syntax = self.definition(name)
            outlines: list[Outline] = []
            queries = tuple(self._read(query, file, syntax, outlines) for query in self.queries[name])
            findings = sorted(set(self._findings(name, syntax, queries)))
            warnings = tuple(
                f"Verus {self.capture.verus_version} logs {finding}, which we do not understand"
                for finding in findings
            )
            self._functions[name] = FunctionVc(name, file, syntax, queries, warnings)
        return self._functions[name]

    def definition(self, name: str) -> tuple[str, Function | None]:
        """Where a function that Verus checked stands, which is quicker to find than its conditions."""
        found = [(query.at.file, self._function_of(query)) for query in self.queries[name]]
        return max(found, key=lambda pair: pair[1] is not None)

    def _function_of(self, query: Query) -> Function | None:
        if not self.owns(query.at):
            return None
        source = self.source(query.at.file)
        function = source.function_at(source.offset(*query.at.start))
        return function if function and query.function.endswith(function.name.removeprefix("r#")) else None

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

    def _findings(self, name: str, syntax: Function | None, queries: tuple[QueryVc, ...]) -> Iterator[str]:
        for vc in queries:
            query, body = vc.query, vc.body
            yield from self.logs.audit(query.log).findings(query, body.outline if body else None)
            if syntax and query.section is Section.BODY and not (body or query.log.backend):
                yield "a query without its statements"
            if not syntax and query.at.file in self.capture.sources:
                source = self.source(query.at.file)
                if (
                    source.function_at(source.offset(*query.at.start))
                    and name.rpartition("::")[2] not in source.identifiers
                ):
                    yield f"the function `{name}` under a name that is not in the source"

    def _read(self, query: Query, file: str, syntax: Function | None, outlines: list[Outline]) -> QueryVc:
        found, sst = statements(query), self.logs.sst(query.log)
        if syntax is None or query.section is not Section.BODY or query.log.backend is Backend.BIT_VECTOR:
            return QueryVc(query, found, None)
        if not outlines and (check := sst.check(query.function, query.span)):
            outlines.append(Outline(check))
        body = Body(query, found, sst, outlines[0], file, self.source(file), syntax) if outlines else None
        return QueryVc(query, found, body)
