"""An explanation for the terminal, laid out like rustc's messages."""

from __future__ import annotations

import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from typer import style

from vcot_lift.explain.records import Citation, Explanation, ObligationEntry, Place

_COLOURS = {
    "proved": "green", "failed": "red", "conditional": "yellow", "unknown": "magenta", "warning": "yellow",
    "used": "green", "trigger-only": "cyan", "removable": "yellow",
}  # fmt: skip
_TEXT_WIDTH = 72
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def in_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR")


def render(explanation: Explanation) -> str:
    """Every obligation, and then the overview, which so stays on the screen."""
    layout = _Layout(explanation)
    errors = [[_plain(error)] for error in explanation.errors]
    return _paragraphs([*map(layout.obligation, explanation.obligations), *errors, *layout.overview()])


def overview(explanation: Explanation) -> str:
    return _paragraphs(_Layout(explanation).overview())


def summary(explanation: Explanation) -> str:
    def tally(noun: str, states: Sequence[str]) -> str:
        counts = ", ".join(f"{count} {state}" for state, count in Counter(states).most_common())
        return f"{len(states)} {noun}{'s' * (len(states) != 1)}" + (counts and f" ({counts})")

    statuses = [obligation.status for obligation in explanation.obligations]
    return f"{tally('obligation', statuses)}; {tally('hint', [hint.verdict for hint in explanation.hints])}"


class _Layout:
    def __init__(self, explanation: Explanation) -> None:
        self._explanation = explanation
        self._lines = {
            file: text.removeprefix("\ufeff").split("\n") for file, text in explanation.sources.items()
        }

    def obligation(self, entry: ObligationEntry) -> Iterator[str]:
        measures = [] if entry.leap is None or entry.prover else [f"leap {entry.leap}"]
        measures += [f"by {entry.prover}"] if entry.prover else []
        measures += [f"cost {entry.cost:,}"] if entry.cost else []
        measures += [f"checked on line {entry.checked_at}"] if entry.checked_at != entry.line else []
        yield _heading(entry.status, f"{entry.claim}, in `{entry.function}`")
        yield from self._span(entry, ", ".join(measures))
        yield from _note("chain", [_plain(line.text) for line in entry.chain])
        yield from _note("rests on", self._citations(entry.rests_on))
        if entry.status != "failed" and not entry.traced:
            yield from _note("note", ["Z3 did not prove it alone in time, so what it rests on is not known"])

    def overview(self) -> Iterator[Iterable[str]]:
        explanation = self._explanation
        if explanation.hints:
            rows = _table(
                (hint.verdict, hint.kind, self._at(hint), _short(hint)) for hint in explanation.hints
            )
            coloured = (
                style(hint.verdict, fg=_COLOURS[hint.verdict]) + row.removeprefix(hint.verdict)
                for hint, row in zip(explanation.hints, rows, strict=True)
            )
            yield [style("hints", bold=True), *(f"  {row}" for row in coloured)]
        for function in explanation.functions:
            if function.trusted or function.unused_preconditions:
                yield [
                    style(f"in `{function.name}`", bold=True),
                    *_note("no proof uses", self._citations(function.unused_preconditions)),
                    *_note("it trusts", self._citations(function.trusted)),
                ]
        for warning in explanation.warnings:
            yield [
                _heading("warning", f"the proof of `{warning.function}` is {warning.kind}"),
                *self._span(warning, warning.message),
                *_note("because of", self._citations(warning.causes)),
            ]
        yield [style(summary(explanation), bold=True)]

    def _span(self, place: Place, label: str) -> Iterator[str]:
        gutter = max(2, len(str(place.line)))
        yield f"{'':{gutter}}{_frame('-->')} {self._at(place)}:{place.column}"
        if place.file in self._lines:
            line = self._lines[place.file][place.line - 1].rstrip()
            end = place.end_column - 1 if place.end_line == place.line else len(line)
            start, stop = (len(line[:column].expandtabs(4)) for column in (place.column - 1, end))
            margin, carets = _frame(f"{'':{gutter}} |"), style("^" * (stop - start), bold=True)
            yield margin
            yield f"{_frame(f'{place.line:{gutter}} |')} {_plain(line.expandtabs(4))}"
            yield f"{margin} {' ' * start}{carets} {label}"

    def _citations(self, cited: list[Citation]) -> list[str]:
        return _table(
            ("unproved " * c.unproved + "trusted " * c.trusted + c.kind, self._at(c), _short(c))
            for c in cited
        )

    def _at(self, place: Place) -> str:
        folder = self._explanation.folder
        return f"{folder / place.file if place.file in self._lines else place.file}:{place.line}"


def _paragraphs(paragraphs: Iterable[Iterable[str]]) -> str:
    return "\n\n".join("\n".join(line.rstrip() for line in lines) for lines in paragraphs)


def _heading(word: str, rest: str) -> str:
    return style(word, fg=_COLOURS[word], bold=True) + style(f": {rest}", bold=True)


def _frame(text: str) -> str:
    return style(text, fg="blue", bold=True)


def _note(title: str, lines: list[str]) -> list[str]:
    return [f"   {_frame('=')} {title}:", *(f"       {line}" for line in lines)] if lines else []


def _table(rows: Iterable[Sequence[str]]) -> list[str]:
    kept = list(rows)
    widths = [max(map(len, column)) for column in zip(*kept, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)) for row in kept]


def _short(place: Place) -> str:
    return _plain(place.text if len(place.text) <= _TEXT_WIDTH else place.text[: _TEXT_WIDTH - 3] + "...")


def _plain(text: str) -> str:
    """Source text must not drive the terminal."""
    return _CONTROL.sub("\ufffd", text)
