"""Take the author's hints out of a text, and leave it tidy."""

import re
from collections.abc import Collection

from vcot_lift.edit.patch import Patch, Splice
from vcot_lift.verus.syntax import Source, Span
from vcot_lift.verus.syntax.hints import Hint, cuts


def removal(source: Source, gone: Collection[Hint]) -> Patch:
    """Any `invariant` or `proof { }` that the hints leave empty goes too."""
    text, joined = source.text, list[tuple[Span, str]]()
    for span, filler in cuts(source, gone):
        # Neighbours on a line go as one, so that they can take the line along.
        if joined and not (filler or joined[-1][1] or text[joined[-1][0].end : span.start].strip(" \t")):
            span = Span(joined.pop()[0].start, span.end)
        joined.append((span, filler))
    return Patch(text, (Splice(*(s if filler else _with_its_space(text, s)), filler) for s, filler in joined))


def without(source: Source, gone: Collection[Hint]) -> str:
    return removal(source, gone).text


def _with_its_space(text: str, span: Span) -> Span:
    """Whole lines if nothing else is on them. A comment stays, since only its author knows what it is for."""
    start = text.rfind("\n", 0, span.start) + 1
    before = text[start : span.start]
    after = re.compile(r"[ \t]*(\r?\n)?").match(text, span.end)
    assert after is not None
    if not after[1]:
        return Span(span.start, after.end())
    if before.strip():
        return Span(start + len(before.rstrip()), after.start(1))
    return Span(start, after.end())
