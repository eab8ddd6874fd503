"""What a lift is asked to do. It imports little, so that Verus can be started before the rest is loaded."""

import time
from collections.abc import Callable, Sized
from dataclasses import dataclass
from pathlib import Path

from vcot_lift.argue.detail import Detail
from vcot_lift.errors import BadInput
from vcot_lift.model.settings import ROUNDS, ModelSettings
from vcot_lift.toolchain.capture import FIRST_RUN_SECONDS
from vcot_lift.toolchain.run import Crate, Run

_PLAIN_RUNS_ALLOWED = 20


@dataclass(frozen=True)
class Request:
    crate: Crate
    detail: Detail = Detail.STEPS
    functions: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()
    verus: Path | None = None
    timeout: float | None = None
    progress: Callable[[str], None] = lambda _: None
    model: ModelSettings | None = None
    rounds: int = ROUNDS
    remeasure: bool = False  # whether a report judges the lift by the lifted program's own proofs
    cache: bool = False  # whether unchanged functions may keep the steps of the crate's last lift

    @property
    def reuses(self) -> bool:
        return self.cache and not (self.model or self.remeasure)

    @property
    def is_selective(self) -> bool:
        return bool(self.functions or self.modules)

    def selects(self, function: str) -> bool:
        """Whether a function, given by its whole path, is to be lifted."""
        inner = function.partition("::")[2]
        named = any(f"::{inner}".endswith("::" + name.removeprefix("crate::")) for name in self.functions)
        within = any(inner.startswith(module.removeprefix("crate::") + "::") for module in self.modules)
        return (named or not self.functions) and (within or not self.modules)

    def require_found(self, selected: Sized) -> None:
        if not selected and (names := self.functions or self.modules):
            raise BadInput(f"Verus proves nothing about {', '.join(names)} in {self.crate.root}")

    def deadline(self, original: Run | None, share: float = 1) -> float:
        """When that share of the time is up, by `time.monotonic`, if the first Verus run has just ended."""
        plain = original.seconds if original else 0
        allowed = self.timeout or max(FIRST_RUN_SECONDS, _PLAIN_RUNS_ALLOWED * plain)
        return time.monotonic() - plain + allowed * share
