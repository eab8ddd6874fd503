"""A lift taken apart by function, so that the best version of each can be put together."""

from __future__ import annotations

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from vcot_lift.chain.lifter import Chain
from vcot_lift.stages.cover import Place
from vcot_lift.verus.hints import Hint, hints_of
from vcot_lift.verus.lexer import tokenize
from vcot_lift.verus.syntax import Function, Source

_DECLARED = re.compile(r"^[^/\n]*?\bfn\s+(\w+)", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class Target:
    """One of the author's functions that leaves facts unstated."""

    path: str
    file: str
    source: Source = field(repr=False)
    function: Function = field(repr=False)
    chains: list[Chain] = field(repr=False)


@dataclass(frozen=True)
class Piece:
    """One function with its steps, and the new lemmas that it reaches."""

    text: str
    lemmas: tuple[str, ...] = ()

    @staticmethod
    def calling(text: str, lemmas: Iterable[str]) -> Piece:
        """A lemma that nothing calls is left out."""
        offered = list(dict.fromkeys(lemmas))
        reached = [text]
        for caller in reached:  # grows as lemmas are found
            words = set(re.findall(r"\w+", caller))
            reached += [lemma for lemma in offered if _name(lemma) in words and lemma not in reached]
        return Piece(text, tuple(lemma for lemma in offered if lemma in reached))

    @property
    def size(self) -> int:
        """In tokens, so that comments and layout are free."""
        return sum(1 for text in (self.text, *self.lemmas) for _ in tokenize(text))


@dataclass(frozen=True)
class AddedStep:
    """An assertion, invariant or call that the original lacks."""

    file: str
    lines: range
    text: str  # its first line
    hint: Hint = field(repr=False)

    def holds_any(self, places: Iterable[Place]) -> bool:
        return any(place.file == self.file and place.line in self.lines for place in places)


def numbered(steps: Iterable[AddedStep]) -> str:
    return "\n".join(f"step {n} at {step.file}:{step.lines[0]}: {step.text}" for n, step in enumerate(steps))


class Lifted:
    """A file that passed the gate, beside its original."""

    def __init__(self, original: Source, source: Source) -> None:
        self.original, self.source = original, source
        self.lemmas = [f for f in source.functions if f.name not in original.identifiers]
        kept = [function for function in source.functions if function not in self.lemmas]
        self.versions = dict(zip(original.functions, kept, strict=True))

    def piece(self, function: Function) -> Piece:
        version = self.versions[function]
        lemmas = [self._lemma_text(lemma) for lemma in self.lemmas if lemma.module == function.module]
        return Piece.calling(self.source.text[version.start : version.end], lemmas)

    def parts(self, function: Function) -> list[Function]:
        """What the function became here, and the new lemmas that it reaches."""
        called = self.piece(function).lemmas
        return [self.versions[function], *(f for f in self.lemmas if self._lemma_text(f) in called)]

    def steps(self, target: Target) -> Iterator[AddedStep]:
        """Of two hints that say the same, the later is taken for the author's."""
        authors = Counter(_claim(self.original, hint) for hint in hints_of(target.function))
        added = []
        for hint in reversed([hint for part in self.parts(target.function) for hint in hints_of(part)]):
            claim = _claim(self.source, hint)
            if hint.function is self.versions[target.function] and authors[claim]:
                authors[claim] -= 1
            else:
                added.append(hint)
        for hint in reversed(added):
            lines = range(self.source.line(hint.span.start), self.source.line(hint.span.end) + 1)
            yield AddedStep(target.file, lines, self.source.text[slice(*hint.span)].splitlines()[0], hint)

    def _lemma_text(self, lemma: Function) -> str:
        text = self.source.indent(lemma.start) + self.source.text[lemma.start : lemma.end]
        return textwrap.dedent(text.replace("\r\n", "\n"))


def compose(original: Source, pieces: Mapping[Function, Piece]) -> str:
    """The file with these pieces in it. A lemma stands before the first item that needs it."""
    edits: list[tuple[int, int, str]] = []
    written: set[tuple[object, str]] = set()
    for function in (function for function in original.functions if function in pieces):
        anchor = function.start if function.container is None else function.container
        indent = original.indent(anchor)
        for lemma in pieces[function].lemmas:
            if (function.module, lemma) not in written:
                written.add((function.module, lemma))
                text = f"{textwrap.indent(lemma, indent).lstrip()}\n\n{indent}"
                edits.append((anchor, anchor, text.replace("\n", original.newline)))
        edits.append((function.start, function.end, pieces[function].text))
    parts, copied = [], 0
    for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
        parts += [original.text[copied:start], text]
        copied = end
    return "".join(parts) + original.text[copied:]


def _name(lemma: str) -> str | None:
    return declared[1] if (declared := _DECLARED.search(lemma)) else None


def _claim(source: Source, hint: Hint) -> tuple[str, ...]:
    """What a hint says, without any proof of it."""
    words = [token.text for token in tokenize(source.text[slice(*hint.span)]) if token.text != ";"]
    return tuple(words[: words.index("by")] if "by" in words else words)
