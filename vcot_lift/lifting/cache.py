"""Keep the results of a crate's last lift, for the functions that have not changed since."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from pydantic import TypeAdapter, ValidationError

from vcot_lift import __version__
from vcot_lift.cache import Cached, digest
from vcot_lift.lifting.request import Request
from vcot_lift.lifting.result import FunctionLift
from vcot_lift.vc.program import Program

_SHELF = "lifts-v2"
_STORED = TypeAdapter(dict[str, FunctionLift])  # by key, as if each function started on line 0


class LastLift:
    def __init__(self, program: Program, request: Request, z3_version: str) -> None:
        crate, tools = request.crate, [__version__, program.capture.verus_version, z3_version]
        self._file = Cached(_SHELF, [str(crate.root.resolve()), crate.args, request.detail, tools])
        self._keys = _keys(program)
        self.results: dict[str, FunctionLift] = {}
        with suppress(ValidationError):  # a damaged cache is an empty one
            stored = _STORED.validate_json(self._file.read() or "{}")
            self.results = {
                name: replace(stored[key].moved(line), name=name)
                for name, (key, line) in self._keys.items()
                if key in stored
            }

    def keep(self, results: Iterable[FunctionLift]) -> None:
        every = self.results | {result.name: result for result in results if result.is_finished}
        stored = {key: every[name].moved(-line) for name, (key, line) in self._keys.items() if name in every}
        self._file.write(_STORED.dump_json(stored).decode())


def _keys(program: Program) -> dict[str, tuple[str, int]]:
    """Each function's key, and the line before it.

    A function's proof rests on its text, the contracts that it names, and what all functions see.
    """
    shared: list[str] = []
    contracts: dict[str, list[str]] = {}
    for source in (program.source(file) for file in program.capture.sources if file.endswith(".rs")):
        copied = 0
        for function in source.functions:
            if function.mode != "spec" and function.braces:
                contract = source.text[function.start : function.braces.start]
                contracts.setdefault(function.name, []).append(contract)
                shared += [source.text[copied : function.start].strip(), contract * ("broadcast" in contract)]
                copied = function.end
        shared.append(source.text[copied:].strip())
    background, keys = digest("".join(shared)), {}
    for name in program.queries:
        file, found = program.definition(name)
        if found:
            source = program.source(file)
            text = source.text[found.start : found.end]
            named = [contracts.get(word) for word in sorted(set(re.findall(r"\w+", text)))]
            layout = source.indent(found.start), source.newline
            keys[name] = digest([background, file, name, text, layout, named]), source.line(found.start) - 1
    return keys
