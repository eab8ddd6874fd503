"""Which function's proof may use which, by Verus's own call graph."""

import re
from collections.abc import Iterable, Mapping

from vcot_lift.encoding.compiled import CompiledFunction, read_functions
from vcot_lift.errors import ToolFailure

LOGS = ("vir", "call-graph")

_GRAPH = "crate-call-graph-full-initial.dot"
_NODE = re.compile(r'(node_\d+) \[margin=0.1, label="Fun\\n([^"]+)"')
_EDGE = re.compile(r"(node_\d+) -> (node_\d+)")


class LoggedCalls:
    """Of a run on a whole crate, with `LOGS`. `functions` are the crate's own."""

    def __init__(self, vir: str, logs: Mapping[str, str]) -> None:
        if not vir or _GRAPH not in logs:
            raise ToolFailure("Verus did not log the crate's call graph")
        self.functions = {path: found for path, found in read_functions(vir).items() if found.places}
        names = dict(_NODE.findall(logs[_GRAPH]))
        self._edges: dict[str, list[str]] = {}
        for user, used in _EDGE.findall(logs[_GRAPH]):
            self._edges.setdefault(names.get(user, user), []).append(names.get(used, used))

    def under(self, roots: Iterable[CompiledFunction]) -> list[CompiledFunction]:
        """`roots` and all that they lead to, nearest first."""
        # The graph does not say which implementation is behind a `dyn`.
        implementations = [path for path, found in self.functions.items() if found.implements_trait]
        reached = [root.path for root in roots]
        seen = set(reached)
        for node in reached:  # It grows as we go.
            dispatches = node in self.functions and self.functions[node].mentions_dyn
            new = sorted({*self._edges.get(node, ()), *implementations * dispatches} - seen)
            reached += new
            seen.update(new)
        return [self.functions[node] for node in reached if node in self.functions]
