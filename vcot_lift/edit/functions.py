"""Changes to single functions, and the patch of a file that they add up to."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from vcot_lift.edit.insertion import Line, before_item
from vcot_lift.edit.patch import Patch, Splice
from vcot_lift.verus.syntax import Function, Source


class Lemma(NamedTuple):
    name: str
    statement: str  # functions that need a lemma with the same statement share it
    lines: tuple[Line, ...]


@dataclass(frozen=True)
class FunctionPatch:
    """Offsets count from the function's start, so it stays good when the function moves."""

    splices: tuple[Splice, ...] = ()
    lemmas: tuple[Lemma, ...] = ()


class FilePatch(Patch):
    """Each owner is paired with its function. A lemma stands before the first item that needs it."""

    def __init__(self, source: Source, patches: Mapping[Function, FunctionPatch]) -> None:
        self._renamed: dict[Function, dict[str, str]] = {}
        names: dict[tuple[object, str], str] = {}
        splices: list[Splice] = []
        for function in (function for function in source.functions if function in patches):
            patch, unwritten = patches[function], []
            for lemma in patch.lemmas:
                if (key := (function.module, lemma.statement)) not in names:
                    others = (
                        name for n in count(2) if (name := f"{lemma.name}{n}") not in source.identifiers
                    )
                    taken = names.values()
                    names[key] = (
                        next(n for n in others if n not in taken) if lemma.name in taken else lemma.name
                    )
                    unwritten.append(lemma)
                self._renamed.setdefault(function, {})[lemma.name] = names[key]
            anchor = function.start if function.container is None else function.container
            own = [splice for lemma in unwritten for splice in before_item(source, anchor, lemma.lines)]
            own += [
                s._replace(start=function.start + s.start, end=function.start + s.end) for s in patch.splices
            ]
            splices += [
                Splice(start, end, self.renamed(function, text), None if owner is None else (function, owner))
                for start, end, text, owner in own
            ]
        super().__init__(source.text, splices)

    def renamed(self, function: Function, text: str) -> str:
        """Text of a function's own patch, with the names that its lemmas have in the file."""
        names = self._renamed.get(function)
        return re.sub(r"\w+", lambda word: names.get(word[0], word[0]), text) if names else text
