"""The logs of one Verus run, each read once."""

import re
from collections.abc import Mapping
from functools import cache, cached_property

from vcot_lift.encoding.audit import Audit
from vcot_lift.encoding.functions import SstFunction, sst_functions
from vcot_lift.encoding.log import Log, Query, Section
from vcot_lift.encoding.sst import Sst
from vcot_lift.encoding.versions import require_supported
from vcot_lift.errors import BadInput

_SMT, _SST = ".smt2", "-sst.vir"
# Verus asks Z3 for a reason or a model only after an answer other than `unsat`.
_VERDICTS = re.compile(
    r"^;; (?P<kind>[A-Z][a-z]+(?:-[A-Za-z]+)+) (?P<function>\S.*)|^;; (?P<span>.*:\d+:\d+: \d+:\d+ .*)"
    r"|^ *\((?:get-info :reason-unknown|get-model)\)",
    re.MULTILINE,
)
_PROVING = ("Function-Def", "Spec-Termination", "Check-Api-Safety")


def log_of_module(texts: Mapping[str, str], module: str) -> Log | None:
    """The SMT log of the module whose path ends in this name, if Verus had something to prove there."""
    return next((Log(name, text) for name, text in texts.items() if name.endswith(module + _SMT)), None)


class Logs:
    def __init__(self, texts: Mapping[str, str], verus_version: str, verified: int) -> None:
        """`verified` is how many queries Verus says that it verified."""
        require_supported(verus_version, BadInput)
        self._texts, self._version, self._verified = texts, verus_version, verified
        self._ssts: dict[str, Sst] = {}
        self.audit = cache(lambda log: Audit(log, self.sst(log)))

    @cached_property
    def smt(self) -> list[Log]:
        return [Log(name, text) for name, text in self._texts.items() if name.endswith(_SMT)]

    @cached_property
    def queries(self) -> list[Query]:
        """Those that prove something."""
        found = [query for log in self.smt for query in log.queries if query.section is not Section.FOLLOW_UP]
        if len(found) < self._verified:
            raise BadInput(
                f"Verus {self._version} says that it verified {self._verified} queries,"
                f" and we can read only {len(found)} in its logs"
            )
        return found

    @cached_property
    def functions(self) -> dict[str, SstFunction]:
        """By path, those of libraries too."""
        return sst_functions(text for name, text in self._texts.items() if name.endswith(_SST))

    @cached_property
    def rejected(self) -> set[tuple[str, str]]:
        """The function and the span of each query that Z3 did not prove for Verus."""
        rejected = set()
        for log in (text for name, text in self._texts.items() if name.endswith(_SMT)):
            kind = function = span = ""
            for found in _VERDICTS.finditer(log):
                if found["kind"]:
                    kind, function = found["kind"], found["function"].rstrip()
                elif found["span"]:
                    span = found["span"].rstrip()
                elif kind in _PROVING:
                    rejected.add((function, span))
        return rejected

    def sst(self, log: Log) -> Sst:
        """A log's name is its module's, with the function's added if the query has a prover of its own."""
        modules = (n for n in self._texts if n.endswith(_SST) and log.name.startswith(n.removesuffix(_SST)))
        name = max(modules, key=len, default="")
        if name not in self._ssts:
            self._ssts[name] = Sst(self._texts.get(name, ""))
        return self._ssts[name]
