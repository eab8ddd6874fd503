"""A position among sibling nodes, and how to step over the syntax that holds no statements."""

from collections.abc import Container, Sequence

from vcot_lift.verus.syntax.lexer import Node

_ANGLES = {"<": 1, "<<": 2, ">": -1, ">>": -2, ">=": -1, ">>=": -2}
_TYPE_PREFIXES = {"&", "&&", "*", "mut", "const", "dyn", "impl"}
_NUMBER_TYPES = {"int", "nat", "usize", "isize"} | {f"{s}{n}" for s in "iu" for n in (8, 16, 32, 64, 128)}


class Cursor:
    """Past the last node, the cursor sees the empty text."""

    __slots__ = ("index", "nodes")

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.nodes = nodes
        self.index = 0

    def __bool__(self) -> bool:
        return self.index < len(self.nodes)

    def peek(self, ahead: int = 0) -> str:
        index = self.index + ahead
        return self.nodes[index].text if index < len(self.nodes) else ""

    def kind(self, ahead: int = 0) -> str:
        index = self.index + ahead
        return self.nodes[index].kind if index < len(self.nodes) else ""

    def skip(self, count: int = 1) -> None:
        self.index = min(self.index + count, len(self.nodes))

    def take(self) -> Node:
        self.index += 1
        return self.nodes[self.index - 1]

    def accept(self, *texts: str) -> bool:
        """Step over the next node if it is one of `texts`."""
        found = self.peek() in texts
        self.index += found
        return found

    def since(self, first: int) -> Sequence[Node]:
        return self.nodes[first : self.index]

    @property
    def end(self) -> int:
        """The offset just after the last node that was stepped over."""
        return self.nodes[self.index - 1].end

    def skip_to(self, stops: Container[str]) -> None:
        while self and self.peek() not in stops:
            self.index += 1

    def skip_types_to(self, stops: Container[str]) -> None:
        """Like `skip_to`, where `<` can only open generic arguments."""
        while self and self.peek() not in stops:
            if self.peek() not in ("<", "<<"):
                self.index += 1
            elif self.skip_generics().endswith("=") and "=" in stops:
                self.index -= 1  # In `let v: Vec<u8>= ..`, one token is both `>` and `=`.
                return

    def skip_attributes(self) -> None:
        while self.peek() == "#" and (self.peek(1) == "[" or (self.peek(1), self.peek(2)) == ("!", "[")):
            self.index += 2 if self.peek(1) == "[" else 3

    def skip_generics(self) -> str:
        """Step over `<..>` if it comes next, and return the token that closed it."""
        depth, text = 0, ""
        while self and (depth > 0 or (not text and self.peek() in ("<", "<<"))):
            text = self.take().text
            depth += _ANGLES.get(text, 0)
        return text

    def skip_path(self) -> None:
        """Step over a path in expression position, such as `Seq::<int>::empty` or `<T as View>::V`."""
        self.accept("::")
        while True:
            if self.kind() == "name":
                self.index += 1
            else:
                self.skip_generics()
            if not self.accept("::"):
                return

    def skip_cast_type(self) -> None:
        while self.peek() in _TYPE_PREFIXES or self.kind() == "lifetime":
            self.index += 1
        if not self.accept("(", "[", *_NUMBER_TYPES):
            self.skip_path()
            self.skip_generics()

    def skip_pattern(self) -> None:
        """Step over one pattern without alternatives, as on the right of `matches`."""
        while self.accept("&", "-", "ref", "mut"):
            pass
        if self.kind() == "name" or self.peek() == "::":
            self.skip_path()
            self.accept("(", "{")
        else:
            self.skip()

    def split_types(self) -> list[Sequence[Node]]:
        """The rest, cut at the commas that are outside generic arguments."""
        parts = []
        while self:
            first = self.index
            self.skip_types_to({","})
            if self.index > first:
                parts.append(self.since(first))
            self.skip()
        return parts
