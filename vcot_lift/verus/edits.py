"""Insert lines at gaps. Nothing is ever removed, so the author's bytes, comments and layout survive."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from vcot_lift.verus.gaps import Gap, Room, enclosing
from vcot_lift.verus.lexer import comments
from vcot_lift.verus.syntax import Block, Function, Source, Span, Statement


class Line(NamedTuple):
    depth: int
    text: str
    owner: object = None  # whose line it is, for tracing a diagnostic back


@dataclass(frozen=True)
class Edited:
    text: str
    spans: list[tuple[Span, object]]  # where each line with an owner went
    shifts: list[tuple[int, int]]  # where each insertion ends, and the original offset that follows it

    def original_offset(self, offset: int) -> int:
        """The same place in the original. Inserted text belongs to the place where it was inserted."""
        following = next((original for end, original in self.shifts if end > offset), None)
        end, original = max((shift for shift in self.shifts if shift[0] <= offset), default=(0, 0))
        return min(original + offset - end, len(self.text) if following is None else following)


@dataclass(order=True)
class _Insertion:
    """Several may meet at one offset: what ends a construct goes inside out, then what starts one."""

    offset: int
    opens: bool
    nesting: int
    rank: int
    pieces: list[tuple[str, object]] = field(compare=False)


def insert(
    source: Source,
    lines: Mapping[Gap, Sequence[Line]],
    result_names: Mapping[Gap, str],
    items: Mapping[int, Sequence[Line]] = {},
    clauses: Mapping[int, Sequence[Line]] = {},  # like `items`, for the header of a loop
) -> Edited:
    """`result_names` names the value at each `Room.TAIL`. `items` go before the item at each offset."""
    editor = _Editor(source)
    insertions = [
        part for gap, added in lines.items() for part in editor.at(gap, added, result_names.get(gap, ""))
    ]
    insertions += [
        part for block in dict.fromkeys(gap.block for gap in lines) for part in editor.braces(block)
    ]
    insertions += [editor.item(offset, added) for offset, added in items.items()]
    insertions += [editor.item(offset, added, breaks=1) for offset, added in clauses.items()]
    pieces, spans, shifts, copied, length = [], [], [], 0, 0
    for insertion in sorted(insertions):
        for text, owner in [(source.text[copied : insertion.offset], None), *insertion.pieces]:
            if owner is not None:
                spans.append((Span(length, length + len(text)), owner))
            pieces.append(text)
            length += len(text)
        copied = insertion.offset
        shifts.append((length, copied))
    return Edited("".join(pieces) + source.text[copied:], spans, shifts)


class _Editor:
    def __init__(self, source: Source) -> None:
        self._source, self._text, self._newline = source, source.text, source.newline
        first_indent = re.search(r"\{[ \t]*\r?\n(\t| {2,4})", source.text)
        self._unit = first_indent[1] if first_indent else "    "

    def at(self, gap: Gap, lines: Sequence[Line], result_name: str) -> Iterator[_Insertion]:
        block, statement, depth = gap.block, gap.statement, len(enclosing(gap.block))
        indent = self._indent_in(block)
        if statement is not None and gap.room in (Room.BY, Room.ELSE):
            keyword, end = (
                ("by", _expression_end(statement)) if gap.room is Room.BY else ("else", statement.open_else)
            )
            assert end is not None
            inner = self._lines(lines, indent + self._unit)
            yield _Insertion(
                end,
                False,
                -depth,
                0,
                [(f" {keyword} {{", None), *inner, (f"{self._newline}{indent}}}", None)],
            )
        elif statement is not None and gap.room is Room.TAIL:
            binding = f"let {result_name}{self._result_type(block)} = "
            yield _Insertion(statement.start, True, depth, 2, [(binding, None)])
            closing = [(";", None), *self._lines([*lines, Line(0, result_name)], indent)]
            yield _Insertion(statement.end, False, -depth, 1, closing)
        else:
            previous = gap.previous
            if previous is not None and previous.is_tail and previous.nodes[-1].text != "{":
                yield _Insertion(previous.end, False, -depth, 1, [(";", None)])
            start = (
                previous.end
                if previous
                else block.attributes[-1].end
                if block.attributes
                else block.start + block.braced
            )
            yield self._between(start, gap, lines, indent, depth)

    def _between(self, start: int, gap: Gap, lines: Sequence[Line], indent: str, depth: int) -> _Insertion:
        """Start at the end of a line if there is one, so that comments stay with what they describe."""
        commented = list(comments(self._text, start, gap.offset))
        breaks = (found.start() for found in re.compile(r"\r?\n").finditer(self._text, start, gap.offset))
        line_end = next(
            (n for n in breaks if not any(a <= n < b and self._text[a + 1] == "*" for a, b in commented)),
            None,
        )
        pieces = self._lines(lines, indent)
        if line_end is not None:
            return _Insertion(line_end, False, -depth, 2, pieces)
        if gap.statement is None:
            closing = (
                [(self._newline + self._source.indent(gap.block.start), None)] if gap.block.braced else []
            )
            return _Insertion(start, False, -depth, 2, pieces + closing)
        pieces = pieces if gap.block.braced else pieces[1:]  # the new brace ends its line
        return _Insertion(gap.offset, True, depth, 1, [*pieces, (self._newline + indent, None)])

    def braces(self, block: Block) -> Iterator[_Insertion]:
        if not block.braced:
            depth = len(enclosing(block))
            yield _Insertion(
                block.start, True, depth, 0, [("{" + self._newline + self._indent_in(block), None)]
            )
            yield _Insertion(
                block.end, False, -depth, 3, [(self._newline + self._source.indent(block.start) + "}", None)]
            )

    def item(self, offset: int, lines: Sequence[Line], breaks: int = 2) -> _Insertion:
        indent = self._source.indent(offset)
        (_, _), *pieces = self._lines(lines, indent)
        return _Insertion(offset, True, 0, 0, [*pieces, (self._newline * breaks + indent, None)])

    def _lines(self, lines: Sequence[Line], indent: str) -> list[tuple[str, object]]:
        starts = [
            (self._newline + (indent + self._unit * line.depth) * bool(line.text), None) for line in lines
        ]
        return [
            piece
            for start, line in zip(starts, lines, strict=True)
            for piece in (start, (line.text, line.owner))
        ]

    def _indent_in(self, block: Block) -> str:
        first = block.statements[0].start if block.statements else block.start
        on_its_own_line = "\n" in self._text[block.start : first]
        return (
            self._source.indent(first) if on_its_own_line else self._source.indent(block.start) + self._unit
        )

    def _result_type(self, block: Block) -> str:
        """The declared type, so that the tail expression is inferred and coerced as before."""
        function: Function | None = self._source.function_at(block.start)
        declared = function.return_type if function and block.parent is None else None
        return f": {declared}" if declared and not re.search(r"\bimpl\b", declared) else ""


def _expression_end(statement: Statement) -> int:
    return statement.nodes[-2 if statement.nodes[-1].text == ";" else -1].end
