"""The logs of one Verus run, each read once."""

from collections.abc import Mapping
from functools import cached_property

from vcot_lift.encoding.log import Log, Query, Section
from vcot_lift.encoding.sst import Sst
from vcot_lift.encoding.versions import require_supported

_SMT, _SST = ".smt2", "-sst.vir"


class Logs:
    def __init__(self, texts: Mapping[str, str], verus_version: str) -> None:
        require_supported(verus_version)
        self._texts = texts
        self._ssts: dict[str, Sst] = {}

    @cached_property
    def smt(self) -> list[Log]:
        return [Log(name, text) for name, text in self._texts.items() if name.endswith(_SMT)]

    @property
    def queries(self) -> list[Query]:
        """Those that prove something."""
        return [query for log in self.smt for query in log.queries if query.section is not Section.FOLLOW_UP]

    def sst(self, log: Log) -> Sst:
        """A log's name is its module's, with the function's added if the query has a prover of its own."""
        modules = (n for n in self._texts if n.endswith(_SST) and log.name.startswith(n.removesuffix(_SST)))
        name = max(modules, key=len, default="")
        if name not in self._ssts:
            self._ssts[name] = Sst(self._texts.get(name, ""))
        return self._ssts[name]
