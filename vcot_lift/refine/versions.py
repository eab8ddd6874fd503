"""A lift taken apart by function, so that the best version of each can be put together."""

from __future__ import annotations

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from vcot_lift.argue.query import Chain
from vcot_lift.coverage.cover import SourceLine
from vcot_lift.edit.functions import FunctionPatch, Lemma
from vcot_lift.edit.insertion import Line
from vcot_lift.edit.patch import Splice
from vcot_lift.vc.program import FunctionVc
from vcot_lift.verus.syntax import Function, Source
from vcot_lift.verus.syntax.hints import Hint, hints_of
from vcot_lift.verus.syntax.lexer import tokenize

_DECLARED = re.compile(r"^[^/\n]*?\bfn\s+(\w+)", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class Target:
    """One of the author's functions that leaves facts unstated."""

    vc: FunctionVc
    source: Source = field(repr=False)
    function: Function = field(repr=False)
    chains: list[Chain] = field(repr=False)

    @property
    def path(self) -> str:
        return self.vc.name

    @property
    def file(self) -> str:
        return self.vc.file


@dataclass(frozen=True)
class Version:
    """One function with its steps, and the new lemmas that it reaches."""

    text: str
    lemmas: tuple[str, ...] = ()

    @staticmethod
    def calling(text: str, lemmas: Iterable[str]) -> Version:
        """A lemma that nothing calls is left out."""
        offered = list(dict.fromkeys(lemmas))
        reached = [text]
        for caller in reached:  # grows as lemmas are found
            words = set(re.findall(r"\w+", caller))
            reached += [lemma for lemma in offered if _name(lemma) in words and lemma not in reached]
        return Version(text, tuple(lemma for lemma in offered if lemma in reached))

    @property
    def size(self) -> int:
        """In tokens, so that comments and layout are free."""
        return sum(1 for text in (self.text, *self.lemmas) for _ in tokenize(text))

    def patch(self, function: Function) -> FunctionPatch:
        """All its text has one owner, so that an objection to any of it is laid at the function's door."""
        lemmas = (
            Lemma(_name(lemma) or "", lemma, tuple(Line(0, line, self) for line in lemma.split("\n")))
            for lemma in self.lemmas
        )
        return FunctionPatch((Splice(0, function.end - function.start, self.text, self),), tuple(lemmas))


@dataclass(frozen=True)
class AddedStep:
    """An assertion, invariant or call that the original lacks."""

    file: str
    lines: range
    text: str  # its first line
    hint: Hint = field(repr=False)

    def holds_any(self, places: Iterable[SourceLine]) -> bool:
        return any(place.file == self.file and place.line in self.lines for place in places)


def numbered(steps: Iterable[AddedStep]) -> str:
    return "\n".join(f"step {n} at {step.file}:{step.lines[0]}: {step.text}" for n, step in enumerate(steps))


class LiftedFile:
    """A file that passed the gate, beside its original."""

    def __init__(self, original: Source, source: Source) -> None:
        self.original, self.source = original, source
        self.lemmas = [f for f in source.functions if f.name not in original.identifiers]
        kept = [function for function in source.functions if function not in self.lemmas]
        self._kept = dict(zip(original.functions, kept, strict=True))

    def version(self, function: Function) -> Version:
        version = self._kept[function]
        lemmas = [self._lemma_text(lemma) for lemma in self.lemmas if lemma.module == function.module]
        return Version.calling(self.source.text[version.start : version.end], lemmas)

    def parts(self, function: Function) -> list[Function]:
        """What the function became here, and the new lemmas that it reaches."""
        called = self.version(function).lemmas
        return [self._kept[function], *(f for f in self.lemmas if self._lemma_text(f) in called)]

    def steps(self, target: Target) -> Iterator[AddedStep]:
        """Of two hints that say the same, the later is taken for the author's."""
        authors = Counter(_claim(self.original, hint) for hint in hints_of(target.function))
        added = []
        for hint in reversed([hint for part in self.parts(target.function) for hint in hints_of(part)]):
            claim = _claim(self.source, hint)
            if hint.function is self._kept[target.function] and authors[claim]:
                authors[claim] -= 1
            else:
                added.append(hint)
        for hint in reversed(added):
            lines = range(self.source.line(hint.span.start), self.source.line(hint.span.end) + 1)
            yield AddedStep(target.file, lines, self.source.text[slice(*hint.span)].splitlines()[0], hint)

    def _lemma_text(self, lemma: Function) -> str:
        text = self.source.indent(lemma.start) + self.source.text[lemma.start : lemma.end]
        return textwrap.dedent(text.replace("\r\n", "\n"))


def _name(lemma: str) -> str | None:
    return declared[1] if (declared := _DECLARED.search(lemma)) else None


def _claim(source: Source, hint: Hint) -> tuple[str, ...]:
    """What a hint says, without any proof of it."""
    words = [token.text for token in tokenize(source.text[slice(*hint.span)]) if token.text != ";"]
    return tuple(words[: words.index("by")] if "by" in words else words)
