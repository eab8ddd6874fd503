"""Replace stretches of a text, and trace each place in the result back to whoever asked for it."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from vcot_lift.verus.syntax import Span


class Splice(NamedTuple):
    start: int
    end: int
    text: str
    owner: Any = None


class Patch:
    """Splices at one offset keep their order. One that starts inside an earlier one is void."""

    def __init__(self, original: str, splices: Iterable[Splice]) -> None:
        self.placed: list[tuple[Span, Splice]] = []  # where each went
        pieces, copied, length = list[str](), 0, 0
        for splice in sorted(splices, key=lambda splice: splice[:2]):
            if splice.start >= copied:
                start = length + splice.start - copied
                pieces += [original[copied : splice.start], splice.text]
                copied, length = splice.end, start + len(splice.text)
                self.placed.append((Span(start, length), splice))
        self.text = "".join(pieces) + original[copied:]

    def owners(self, start: int, end: int) -> list[Any]:
        """Whose text overlaps a stretch of the result."""
        touched = (splice for span, splice in self.placed if span.start < end and start < span.end)
        return [splice.owner for splice in touched if splice.owner is not None]

    def original_offset(self, offset: int) -> int:
        """The same place in the original. New text belongs to the place where it was put."""
        for span, splice in self.placed[::-1]:
            if span.start <= offset:
                return splice.start if offset < span.end else splice.end + offset - span.end
        return offset
