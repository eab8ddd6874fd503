"""A Verus file, with just enough structure to say where things are and where a step may go."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property

from vcot_lift.errors import BadInput
from vcot_lift.verus.syntax.blocks import Block, Span, SpecClause, Statement
from vcot_lift.verus.syntax.items import Function, Item, Parameter, Scope, all_items, read_items
from vcot_lift.verus.syntax.lexer import leaves, token_tree

__all__ = ["Block", "Function", "Item", "Parameter", "Source", "Span", "SpecClause", "Statement", "walk"]


class Source:
    """Offsets index `text`, and every span is half open. Function bodies are read when first asked for."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.items: list[Item] = read_items(text, token_tree(text), Scope())
        self.functions: list[Function] = [i for i in all_items(self.items) if isinstance(i, Function)]

    @cached_property
    def identifiers(self) -> set[str]:
        """Every name and keyword in the file, without any `r#`."""
        tokens = leaves(node for item in self.items for node in item.nodes)
        return {token.text.removeprefix("r#") for token in tokens if token.kind == "name"}

    @cached_property
    def imports(self) -> list[Item]:
        return [item for item in all_items(self.items) if item.keyword == "use"]

    @cached_property
    def newline(self) -> str:
        return "\r\n" if self.text[: self.text.find("\n") + 1].endswith("\r\n") else "\n"

    def offset(self, line: int, column: int) -> int:
        """The offset of a position as rustc counts it: from 1, in characters, and after any BOM."""
        if not 1 <= line <= len(self._line_starts):
            raise BadInput(f"the file has no line {line}")
        return self._line_starts[line - 1] + column - 1

    def line(self, offset: int) -> int:
        return max(1, bisect_right(self._line_starts, offset))

    def indent(self, offset: int) -> str:
        """The spaces and tabs that start the line of `offset`."""
        line = self.text[self.text.rfind("\n", 0, offset) + 1 : offset]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def function_at(self, offset: int) -> Function | None:
        index = bisect_right(self.functions, offset, key=lambda function: function.start) - 1
        return self.functions[index] if index >= 0 and offset < self.functions[index].end else None

    def block_at(self, offset: int) -> Block | None:
        """The innermost block that holds `offset`. A block holds its own braces."""
        function = self.function_at(offset)
        blocks = [function.body] if function and function.body else []
        innermost = None
        while block := next((block for block in blocks if block.start <= offset < block.end), None):
            innermost = block
            statement = block.statement_at(offset)
            blocks = statement.blocks if statement else []
        return innermost

    @cached_property
    def _line_starts(self) -> list[int]:
        return [int(self.text.startswith("\ufeff")), *(found.end() for found in re.finditer("\n", self.text))]


def walk(block: Block) -> Iterator[Statement]:
    """Every statement under `block`, in source order, each before those that it holds."""
    for statement in block.statements:
        yield statement
        for inner in statement.blocks:
            yield from walk(inner)
