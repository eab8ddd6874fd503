"""Work on several queries at once, so that Python need not wait for Z3."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TypeVar

from vcot_lift.proof.prover import Prover
from vcot_lift.smt.log import Log, Query

T = TypeVar("T")

# What Z3 answers depends on what it was asked before. So that a lift repeats byte for byte, neither the
# number of lanes nor a query's lane may depend on the machine or on timing.
_LANES = 2
_COST_OF_A_LOG = 2000  # loading one takes as long as lifting a formula of this many characters


@dataclass
class _Lane:
    prover: Prover
    thread: ThreadPoolExecutor
    log: Log | None = None
    load: int = 0

    def load_with(self, query: Query) -> int:
        return self.load + len(query.preamble[-1]) + _COST_OF_A_LOG * (self.log is not query.log)


class Lanes(ExitStack):
    """Threads that each have a prover, and take their queries in the order given."""

    def __init__(self, prover: Prover) -> None:
        super().__init__()
        provers = [prover, *(self.enter_context(prover.twin()) for _ in range(1, _LANES))]
        self._lanes = [_Lane(own, self.enter_context(ThreadPoolExecutor(1))) for own in provers]
        self.push(self._abandon)

    def submit(self, query: Query, work: Callable[[Prover], T]) -> Future[T]:
        lane = min(self._lanes, key=lambda lane: lane.load_with(query))
        lane.load, lane.log = lane.load_with(query), query.log
        return lane.thread.submit(work, lane.prover)

    def _abandon(self, failure: type[BaseException] | None, *_: object) -> None:
        for lane in self._lanes if failure else ():
            lane.thread.shutdown(wait=False, cancel_futures=True)
            lane.prover.abort()
