"""Which function's proof uses which, from Verus's call graph, and which are assumed, from its VIR."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from vcot_lift.encoding.positions import Position, position
from vcot_lift.encoding.sst import fields
from vcot_lift.errors import ToolFailure
from vcot_lift.smt import sexp

LOGS = ("vir", "call-graph")

_GRAPH = "crate-call-graph-full-initial.dot"
_NODE = re.compile(r'(node_\d+) \[margin=0.1, label="Fun\\n([^"]+)"')
_EDGE = re.compile(r"(node_\d+) -> (node_\d+)")
_ITEM = re.compile(r"^(?=\()", re.MULTILINE)
_OWN_FUNCTION = re.compile(r'\(@\s+"[^"]*"\s+\(\s*Function\s.*?:owning_module\s+(?!vstd::)\S', re.DOTALL)
_ASSUMPTION = r"AssertAssume\s+:is_assume\s+true|>\s+AirStmt\b"
_EXTERNAL_BODY = re.compile(r":is_external_body\s+true")
_DYNAMIC = re.compile(r"Typ\s+Dyn\b")


@dataclass(frozen=True)
class Callee:
    """A function of the crate."""

    path: str
    signature: Position
    body: Position | None
    is_axiom: bool  # it has a contract that Verus does not check
    assumes: bool  # somewhere in its body
    is_recursive_spec: bool
    implements_trait: bool
    dispatches: bool  # through a `dyn`


class CallGraph:
    """Of a run on a whole crate, which logged `LOGS`. To use one of vstd's `unsound` functions is to assume."""

    def __init__(self, vir: str, logs: Mapping[str, str], unsound: Iterable[str]) -> None:
        if not vir or _GRAPH not in logs:
            raise ToolFailure("Verus did not log the crate's call graph")
        assumption = re.compile(rf"{_ASSUMPTION}|vstd::\S*::({'|'.join(unsound)})\b")
        self.functions = {found.path: found for found in _functions(vir, assumption)}
        names = dict(_NODE.findall(logs[_GRAPH]))
        self._edges: dict[str, list[str]] = {}
        for user, used in _EDGE.findall(logs[_GRAPH]):
            self._edges.setdefault(names.get(user, user), []).append(names.get(used, used))

    def under(self, roots: Iterable[Callee]) -> list[Callee]:
        """`roots` and all that they lead to, nearest first."""
        # The graph does not say which implementation is behind a `dyn`.
        implementations = [path for path, found in self.functions.items() if found.implements_trait]
        reached = [root.path for root in roots]
        seen = set(reached)
        for node in reached:  # It grows as we go.
            dispatches = node in self.functions and self.functions[node].dispatches
            new = sorted({*self._edges.get(node, ()), *implementations * dispatches} - seen)
            reached += new
            seen.update(new)
        return [self.functions[node] for node in reached if node in self.functions]


def _functions(vir: str, assumption: re.Pattern[str]) -> Iterator[Callee]:
    for text in filter(_OWN_FUNCTION.match, _ITEM.split(vir)):
        with sexp.expecting("Verus's VIR log"):
            _, span, function = sexp.items(sexp.parse(text)[0])
            if (signature := position(str(span))) is None:
                continue  # Verus made it up, as it does for tuples.
            record = fields(function)
            is_spec, body = record[":mode"] == "Spec", sexp.items(record[":body"])
            is_external = record[":proxy"] != "None" or _EXTERNAL_BODY.search(sexp.show(record[":attrs"]))
            yield Callee(
                path=str(sexp.items(record[":name"])[-1]),
                signature=signature,
                body=position(str(body[1])) if body else None,
                is_axiom=bool(is_external) and not is_spec,
                assumes=bool(assumption.search(text)),
                is_recursive_spec=is_spec and bool(sexp.items(record[":decrease"])),
                implements_trait="TraitMethodImpl" in sexp.show(record[":kind"]),
                dispatches=bool(_DYNAMIC.search(text)),
            )
