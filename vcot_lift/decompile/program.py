"""A capture together with the source that it was made from."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from threading import RLock

from vcot_lift.decompile.points import Body
from vcot_lift.decompile.sites import Outline
from vcot_lift.errors import BadInput
from vcot_lift.files import read_text
from vcot_lift.smt.log import Log, Query
from vcot_lift.smt.obligations import Assume, Obligation
from vcot_lift.verus.capture import Capture
from vcot_lift.verus.sst import Sst, position
from vcot_lift.verus.syntax import Function, Source

_SST = "-sst.vir"
# After a failure Verus asks further questions, to word its message. They prove nothing.
_PROVING = ("Function-Def", "Spec-Termination", "Check-Api-Safety")


class Program:
    def __init__(self, capture: Capture, folder: Path) -> None:
        self.capture, self.folder = capture, folder
        self._sources: dict[str, Source] = {}
        self._ssts: dict[str, Sst] = {}
        self._outline: Outline | None = None
        self._reading = RLock()  # what is read once is known by its address, also to other threads

    def source(self, file: str) -> Source:
        with self._reading:
            if file not in self._sources:
                self._sources[file] = Source(read_text(self.folder / file))
            return self._sources[file]

    def queries(self) -> Iterator[Query]:
        for name, text in self.capture.logs.items():
            if name.endswith(".smt2"):
                log = Log(name, text)
                if "(check-sat)" in text and not any(query.kind and query.span for query in log.queries):
                    version = self.capture.verus_version
                    raise BadInput(f"cannot read the log {name} of Verus {version}: it names no query")
                yield from (query for query in log.queries if query.kind in _PROVING)

    def function(self, query: Query) -> tuple[str, Function] | None:
        """The file and function that a query checks. What a macro generates has neither."""
        at = position(query.span)
        source = self.source(at.file) if at and at.file in self.capture.sources else None
        function = source.function_at(source.offset(at.line, at.column)) if at and source else None
        return (
            (at.file, function)
            if at and function and query.function.endswith(function.name.removeprefix("r#"))
            else None
        )

    def body(self, query: Query, statements: list[Assume | Obligation]) -> Body | None:
        """The query tied to its source, if it checks statements that the author wrote."""
        found = self.function(query)
        if found is None or query.kind != "Function-Def":
            return None
        (file, function), source = found, self.source(found[0])
        with self._reading:
            sst = self._sst(query.log.name)
            if (check := sst.check(query.function, query.span)) is None:
                return None
            if self._outline is None or self._outline.check is not check:
                self._outline = Outline(check)
            _ = function.body  # two queries of one function must not both read it
            return Body(query, statements, sst, self._outline, file, source, function)

    def _sst(self, log: str) -> Sst:
        """A log's name is its module's, with the function's added if the query has a prover of its own."""
        modules = [
            name
            for name in self.capture.logs
            if name.endswith(_SST) and log.startswith(name.removesuffix(_SST))
        ]
        name = max(modules, key=len, default="")
        if name not in self._ssts:
            self._ssts[name] = Sst(self.capture.logs.get(name, ""))
        return self._ssts[name]
