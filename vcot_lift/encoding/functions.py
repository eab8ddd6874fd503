"""How Verus treats each function in the SST logs, and what the function names."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from vcot_lift.encoding.positions import Position, position
from vcot_lift.encoding.sst import fields, read_type, reading_sst, unspanned
from vcot_lift.smt import sexp

_PATH = r"\(\s*Fun\s+:path\s+([^\s)]+)"
_FUNCTION = re.compile(rf'^\(@\s+"([^"]*)"\s+\(\s*FunctionSst\s+:name\s+{_PATH}', re.MULTILINE)
_MENTION = re.compile(
    r'@\s+"(?P<span>[^"]*)"|(?::path|Dt\s+Path)\s+(?P<path>[^\s)]+)'
    rf"(?:[\s)]+:resolved_method\s+(?:None|\(\s*(?:tuple\s+)?{_PATH}))?"
)


class Mention(NamedTuple):
    """A function or a type that is named in a function's body or contract."""

    at: Position
    path: str
    resolved: str | None  # for the call of a trait's method, the implementation if it is known


class SstFunction:
    """Each property is looked up in its text when it is asked for."""

    def __init__(self, span: str, path: str, text: str) -> None:
        self.at, self.path, self._text = position(span), path, text

    @cached_property
    def module(self) -> str:
        return self._find(r":owning_module\s+([^\s)]+)").rstrip(":")

    @cached_property
    def implements(self) -> str:
        """The path of the trait's method, if any."""
        return self._find(rf":kind\s+\(\s*FunctionKind\s+\w*TraitMethodImpl\s+:method\s+{_PATH}")

    @property
    def inherits(self) -> str:
        """The path of the trait's default that stands in for its body, if any."""
        return self._find(rf":inherit_body_from\s+{_PATH}")

    @property
    def is_external(self) -> bool:
        return self._find(r":is_external_body\s+(\w+)") == "true"

    @property
    def is_pruned_alone(self) -> bool:
        """Whether Verus keeps for it only the axioms that it reaches itself, and not all of its module's."""
        return self._find(r":spinoff_prover\s+(\w+)") == "true"

    @cached_property
    @reading_sst
    def changes_state(self) -> bool:
        """Whether it is ghost code that may update or use up what it is given."""
        if self._find(r":mode\s+(\w+)") != "Proof":
            return False
        parameters = sexp.parse(self._find(r"(?s):pars\s(.*?):ret\s"))[0]
        records = [fields(unspanned(parameter)) for parameter in sexp.items(parameters)]
        passed = [(record[":mode"], read_type(record[":typ"]).name) for record in records]
        return any(name == "&mut" or (mode != "Spec" and name != "&") for mode, name in passed)

    def mentions(self, extent: Position) -> Iterator[Mention]:
        """What is inlined or expanded from outside `extent` counts as named at the last place inside."""
        last = extent
        for found in _MENTION.finditer(self._text):
            if found["path"]:
                yield Mention(last, found["path"], found[3])
            elif (at := position(found["span"])) and extent.holds(at.file, *at.start):
                last = at

    def names(self, path: str) -> bool:
        return path in self._text and bool(re.search(rf"\s{re.escape(path)}[\s)]", self._text))

    def _find(self, pattern: str) -> str:
        found = re.search(pattern, self._text)
        return found[1] if found else ""


def sst_functions(logs: Iterable[str]) -> dict[str, SstFunction]:
    """By path. Only the log of a function's own module has its body, so the longest text is taken."""
    texts: dict[tuple[str, str], str] = {}
    for log in logs:
        for found in _FUNCTION.finditer(log):
            end = log.find("\n\n", found.end())
            text, key = log[found.start() : end if end > 0 else None], (found[1], found[2])
            texts[key] = max(text, texts.get(key, ""), key=len)
    return {path: SstFunction(span, path, text) for (span, path), text in texts.items()}
