"""What a function's proof may rest on, and which of that is failing or assumed.

Verus checks each function against the contracts of the others. Its own call graph says which those are,
through macros, traits and `broadcast use`, and its VIR says where something is assumed. vstd is trusted.
"""

from collections.abc import Iterable, Iterator

from vcot_lift.edit.patch import Splice
from vcot_lift.encoding import compiled
from vcot_lift.encoding.call_graph import LoggedCalls
from vcot_lift.encoding.positions import Position
from vcot_lift.errors import ToolFailure
from vcot_lift.spec.target import SpecTarget, header
from vcot_lift.toolchain.diagnostics import Diagnostic
from vcot_lift.toolchain.run import Run
from vcot_lift.verus.gate.words import UNSOUND
from vcot_lift.verus.syntax import Function, Item


def skipping(functions: Iterable[Item]) -> Iterator[Splice]:
    """Edits that spare Verus these proofs. They then count as assumed, so skipping too many is safe."""
    for function in functions:
        if isinstance(function, Function) and function.mode != "spec" and function.in_verus_macro:
            is_checked = function.braces and not any(word.startswith("external") for word in header(function))
            start = function.nodes[0].start
            yield from [Splice(start, start, "#[verifier::external_body] ")] * bool(is_checked)


class Dependencies:
    """The functions of one run of Verus on a whole crate, which logged its call graph."""

    def __init__(self, run: Run) -> None:
        self._graph = LoggedCalls(run.compiled, run.logs)
        self._errors = [(error, self._blamed(error)) for error in run.errors]

    def doubts(self, target: SpecTarget) -> list[str]:
        """Why the function's postcondition is not proved. Empty, if it is."""
        return list(self._doubts([self._find(target)]))

    def doubts_about_definitions(self, target: SpecTarget) -> list[str]:
        """Why a recursive spec function under `target` may not terminate, and so may prove anything."""
        recursive = [found for found in self._graph.under([self._find(target)]) if found.is_recursive_spec]
        return list(self._doubts(recursive)) if recursive else []

    def _find(self, target: SpecTarget) -> compiled.CompiledFunction:
        lines = range(target.source.line(target.function.start), target.line + 1)
        name, module = target.function.name.removeprefix("r#"), target.function.module
        for found in self._graph.functions.values():
            is_inside = tuple(found.path.split("::")[1 : 1 + len(module)]) == module
            if found.name == name and found.line in lines and is_inside:
                return found
        raise ToolFailure(f"Verus did not log `{target.name}`")

    def _doubts(self, roots: Iterable[compiled.CompiledFunction]) -> Iterator[str]:
        for found in self._graph.under(roots):
            name = f"`{found.name}` at {found.file}:{found.line}"
            if errors := [error for error, blamed in self._errors if found in blamed]:
                yield f"{name} does not verify: {errors[0].message}"
            elif found.is_axiom:
                yield f"{name} is assumed without proof"
            elif _assumes(found):
                yield f"{name} uses `assume` or `admit`"
        yield from (f"Verus reports: {error.message}" for error, blamed in self._errors if not blamed)

    def _blamed(self, error: Diagnostic) -> list[compiled.CompiledFunction]:
        """A failed precondition also points at the callee's clause, so a place in a body comes first."""

        def points_at(first: Position, last: Position) -> bool:
            place = first._replace(end_line=last.end_line, end_column=last.end_column)
            return any(place.holds(span.file, span.line, span.column) for span in error.spans)

        functions = self._graph.functions.values()
        in_body = [f for f in functions if any(points_at(body, body) for body in f.places[1:])]
        return in_body or [f for f in functions if points_at(f.places[0], f.places[-1])]


def _assumes(function: compiled.CompiledFunction) -> bool:
    library = (path.rpartition("::")[2] for path in function.references if path.startswith("vstd::"))
    return any(name in UNSOUND for name in library) or any(a.kind == "assumption" for a in function.acts)
