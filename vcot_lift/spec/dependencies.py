"""What a function's proof may rest on, and which of that is failing or assumed.

Verus checks each function against the contracts of the others. Its own call graph says which those are,
through macros, traits and `broadcast use`, and its VIR says where something is assumed. vstd is trusted.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from vcot_lift.encoding.positions import Position, position
from vcot_lift.errors import ToolFailure
from vcot_lift.smt import sexp
from vcot_lift.spec.edits import Edit
from vcot_lift.spec.target import Target, header
from vcot_lift.toolchain.diagnostics import Diagnostic
from vcot_lift.toolchain.run import Run
from vcot_lift.verus.gate.words import UNSOUND
from vcot_lift.verus.syntax import Function, Item

LOGS = ("vir", "call-graph")

_GRAPH = "crate-call-graph-full-initial.dot"
_ITEM = re.compile(r"^(?=\()", re.MULTILINE)
_OWN_FUNCTION = re.compile(r'\(@\s+"[^"]*"\s+\(\s*Function\s.*?:owning_module\s+(?!vstd::)\S', re.DOTALL)
_NODE = re.compile(r'(node_\d+) \[margin=0.1, label="Fun\\n([^"]+)"')
_EDGE = re.compile(r"(node_\d+) -> (node_\d+)")
_ASSUMPTION = re.compile(
    rf"AssertAssume\s+:is_assume\s+true|>\s+AirStmt\b|vstd::\S*::({'|'.join(UNSOUND)})\b"
)
_UNCHECKED = re.compile(r":is_external_body\s+true")
_DYNAMIC = re.compile(r"Typ\s+Dyn\b")


@dataclass(frozen=True)
class _Definition:
    path: str
    signature: Position
    body: Position | None
    assumption: str | None
    is_recursive_spec: bool
    implements_trait: bool
    dispatches: bool

    def __str__(self) -> str:
        return f"`{self.path.rpartition('::')[2]}` at {self.signature.file}:{self.signature.line}"


def skipping(functions: Iterable[Item]) -> Iterator[Edit]:
    """Edits that spare Verus these proofs. They then count as assumed, so skipping too many is safe."""
    for function in functions:
        if isinstance(function, Function) and function.mode != "spec" and function.in_verus_macro:
            is_checked = function.braces and not any(word.startswith("external") for word in header(function))
            start = function.nodes[0].start
            yield from [(start, start, "#[verifier::external_body] ")] * bool(is_checked)


class Dependencies:
    """The functions of one run of Verus on a whole crate, which logged `LOGS`."""

    def __init__(self, run: Run) -> None:
        if not run.compiled or _GRAPH not in run.logs:
            raise ToolFailure("Verus did not log the crate's call graph")
        self._definitions = {found.path: found for found in _definitions(run.compiled)}
        names = dict(_NODE.findall(run.logs[_GRAPH]))
        self._edges: dict[str, list[str]] = {}
        for user, used in _EDGE.findall(run.logs[_GRAPH]):
            self._edges.setdefault(names.get(user, user), []).append(names.get(used, used))
        self._errors = [(error, self._blamed(error)) for error in run.errors]

    def doubts(self, target: Target) -> list[str]:
        """Why the function's postcondition is not proved. Empty, if it is."""
        return list(self._doubts(self._under([self._find(target)])))

    def doubts_about_definitions(self, target: Target) -> list[str]:
        """Why a recursive spec function under `target` may not terminate, and so may prove anything."""
        recursive = [found for found in self._under([self._find(target)]) if found.is_recursive_spec]
        return list(self._doubts(self._under(recursive))) if recursive else []

    def _find(self, target: Target) -> _Definition:
        lines = range(target.source.line(target.function.start), target.line + 1)
        for found in self._definitions.values():
            if (
                found.path.endswith(f"::{target.function.name.removeprefix('r#')}")
                and found.signature.line in lines
            ):
                module = found.path.split("::")[1 : 1 + len(target.function.module)]
                if tuple(module) == target.function.module:
                    return found
        raise ToolFailure(f"Verus did not log `{target.name}`")

    def _under(self, roots: Iterable[_Definition]) -> list[_Definition]:
        """`roots` and all that they lead to, nearest first."""
        # The graph does not say which implementation is behind a `dyn`.
        implementations = [path for path, found in self._definitions.items() if found.implements_trait]
        reached = [root.path for root in roots]
        seen = set(reached)
        for node in reached:  # It grows as we go.
            dispatches = node in self._definitions and self._definitions[node].dispatches
            new = sorted({*self._edges.get(node, ()), *implementations * dispatches} - seen)
            reached += new
            seen.update(new)
        return [self._definitions[node] for node in reached if node in self._definitions]

    def _doubts(self, definitions: Iterable[_Definition]) -> Iterator[str]:
        for found in definitions:
            if errors := [error for error, blamed in self._errors if found in blamed]:
                yield f"{found} does not verify: {errors[0].message}"
            elif found.assumption:
                yield f"{found} {found.assumption}"
        yield from (f"Verus reports: {error.message}" for error, blamed in self._errors if not blamed)

    def _blamed(self, error: Diagnostic) -> list[_Definition]:
        """A failed precondition also points at the callee's clause, so a place in a body comes first."""

        def points_at(place: Position | None) -> bool:
            return bool(place and any(place.holds(span.file, span.line, span.column) for span in error.spans))

        definitions = self._definitions.values()
        return [found for found in definitions if points_at(found.body)] or [
            found for found in definitions if points_at(_whole(found))
        ]


def _whole(found: _Definition) -> Position:
    last = found.body or found.signature
    return found.signature._replace(end_line=last.end_line, end_column=last.end_column)


def _definitions(vir: str) -> Iterator[_Definition]:
    for text in filter(_OWN_FUNCTION.match, _ITEM.split(vir)):
        with sexp.expecting("Verus's VIR log"):
            _, span, function = sexp.items(sexp.parse(text)[0])
            _, *rest = sexp.items(function)
            fields = dict(zip(rest[::2], rest[1::2], strict=True))
            if (signature := position(str(span))) is None:
                continue  # Verus made it up, as it does for tuples.
            is_spec, body = fields[":mode"] == "Spec", sexp.items(fields[":body"])
            unchecked = fields[":proxy"] != "None" or _UNCHECKED.search(sexp.show(fields[":attrs"]))
            assumption = "uses `assume` or `admit`" if _ASSUMPTION.search(text) else None
            yield _Definition(
                path=str(sexp.items(fields[":name"])[-1]),
                signature=signature,
                body=position(str(body[1])) if body else None,
                assumption="is assumed without proof" if unchecked and not is_spec else assumption,
                is_recursive_spec=is_spec and bool(sexp.items(fields[":decrease"])),
                implements_trait="TraitMethodImpl" in sexp.show(fields[":kind"]),
                dispatches=bool(_DYNAMIC.search(text)),
            )
