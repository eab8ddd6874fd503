"""What a lift is asked to do. It imports little, so that Verus can be started before the rest is loaded."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from vcot_lift.chain.detail import Detail
from vcot_lift.verus.run import Crate


@dataclass(frozen=True)
class Request:
    crate: Crate
    detail: Detail = Detail.STEPS
    functions: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()
    verus: Path | None = None
    timeout: float | None = None
    progress: Callable[[str], None] = lambda _: None

    def selects(self, function: str) -> bool:
        """Whether a function, given by its whole path, is to be lifted."""
        inner = function.partition("::")[2]
        named = any(f"::{inner}".endswith("::" + name.removeprefix("crate::")) for name in self.functions)
        within = any(inner.startswith(module.removeprefix("crate::") + "::") for module in self.modules)
        return (named or not self.functions) and (within or not self.modules)
