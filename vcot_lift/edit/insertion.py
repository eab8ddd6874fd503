"""Insert lines at gaps. Nothing is ever removed, so the author's bytes, comments and layout survive."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from vcot_lift.edit.patch import Splice
from vcot_lift.verus.syntax import Block, Function, Source, Statement
from vcot_lift.verus.syntax.gaps import Gap, Room, enclosing
from vcot_lift.verus.syntax.lexer import comments

_COMMENT = re.compile(r"[ \t]*(//)(?!!|.*\*/)")


class Line(NamedTuple):
    depth: int
    text: str
    owner: Any = None  # whose line it is, for tracing a diagnostic back


@dataclass(order=True)
class _Addition:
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
    clauses: Mapping[int, Sequence[Line]] = {},
) -> list[Splice]:
    """`result_names` names the value at each `Room.TAIL`. `clauses` go at offsets in loops' headers."""
    editor = _Editor(source)
    insertions = [
        part for gap, added in lines.items() for part in editor.at(gap, added, result_names.get(gap, ""))
    ]
    insertions += [
        part for block in dict.fromkeys(gap.block for gap in lines) for part in editor.braces(block)
    ]
    insertions += [editor.item(offset, added, breaks=1) for offset, added in clauses.items()]
    return _spliced(insertions)


def before_item(source: Source, offset: int, lines: Sequence[Line]) -> list[Splice]:
    """Above the item at `offset`, and above the comments that lead up to it."""
    start = source.text.rfind("\n", 0, offset) + 1
    while start and not source.text[start:offset].strip():
        start = source.text.rfind("\n", 0, start - 1) + 1
        if comment := _COMMENT.match(source.text, start):
            offset = comment.start(1)
        else:
            break
    return _spliced([_Editor(source).item(offset, lines, breaks=2)])


def _spliced(insertions: list[_Addition]) -> list[Splice]:
    return [Splice(part.offset, part.offset, *piece) for part in sorted(insertions) for piece in part.pieces]


class _Editor:
    def __init__(self, source: Source) -> None:
        self._source, self._text, self._newline = source, source.text, source.newline
        first_indent = re.search(r"\{[ \t]*\r?\n(\t| {2,4})", source.text)
        self._unit = first_indent[1] if first_indent else "    "

    def at(self, gap: Gap, lines: Sequence[Line], result_name: str) -> Iterator[_Addition]:
        block, statement, depth = gap.block, gap.statement, len(enclosing(gap.block))
        indent = self._indent_in(block)
        if statement is not None and gap.room in (Room.BY, Room.ELSE):
            keyword, end = (
                ("by", _expression_end(statement)) if gap.room is Room.BY else ("else", statement.open_else)
            )
            assert end is not None
            inner = self._lines(lines, indent + self._unit)
            yield _Addition(
                end,
                False,
                -depth,
                0,
                [(f" {keyword} {{", None), *inner, (f"{self._newline}{indent}}}", None)],
            )
        elif statement is not None and gap.room is Room.TAIL:
            binding = f"let {result_name}{self._result_type(block)} = "
            yield _Addition(statement.start, True, depth, 2, [(binding, None)])
            closing = [(";", None), *self._lines([*lines, Line(0, result_name)], indent)]
            yield _Addition(statement.end, False, -depth, 1, closing)
        else:
            previous = gap.previous
            if previous is not None and previous.is_tail and previous.nodes[-1].text != "{":
                yield _Addition(previous.end, False, -depth, 1, [(";", None)])
            start = (
                previous.end
                if previous
                else block.attributes[-1].end
                if block.attributes
                else block.start + block.braced
            )
            yield self._between(start, gap, lines, indent, depth)

    def _between(self, start: int, gap: Gap, lines: Sequence[Line], indent: str, depth: int) -> _Addition:
        """Start at the end of a line if there is one, so that comments stay with what they describe."""
        commented = list(comments(self._text, start, gap.offset))
        breaks = (found.start() for found in re.compile(r"\r?\n").finditer(self._text, start, gap.offset))
        line_end = next(
            (n for n in breaks if not any(a <= n < b and self._text[a + 1] == "*" for a, b in commented)),
            None,
        )
        pieces = self._lines(lines, indent)
        if line_end is not None:
            return _Addition(line_end, False, -depth, 2, pieces)
        if gap.statement is None:
            closing = (
                [(self._newline + self._source.indent(gap.block.start), None)] if gap.block.braced else []
            )
            return _Addition(start, False, -depth, 2, pieces + closing)
        pieces = pieces if gap.block.braced else _unbroken(pieces)  # the new brace ends its line
        return _Addition(gap.offset, True, depth, 1, [*pieces, (self._newline + indent, None)])

    def braces(self, block: Block) -> Iterator[_Addition]:
        if not block.braced:
            depth = len(enclosing(block))
            yield _Addition(
                block.start, True, depth, 0, [("{" + self._newline + self._indent_in(block), None)]
            )
            yield _Addition(
                block.end, False, -depth, 3, [(self._newline + self._source.indent(block.start) + "}", None)]
            )

    def item(self, offset: int, lines: Sequence[Line], breaks: int) -> _Addition:
        indent = self._source.indent(offset)
        pieces = _unbroken(self._lines(lines, indent))
        return _Addition(offset, True, 0, 0, [*pieces, (self._newline * breaks + indent, None)])

    def _lines(self, lines: Sequence[Line], indent: str) -> list[tuple[str, object]]:
        return [
            (self._newline + (indent + self._unit * depth) * bool(text) + text, owner)
            for depth, text, owner in lines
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


def _unbroken(pieces: list[tuple[str, object]]) -> list[tuple[str, object]]:
    """For a place where a line has just begun."""
    return [(text.lstrip(), owner) for text, owner in pieces[:1]] + pieces[1:]


def _expression_end(statement: Statement) -> int:
    return statement.nodes[-2 if statement.nodes[-1].text == ";" else -1].end
