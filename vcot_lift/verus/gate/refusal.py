"""How the gate says no."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import zip_longest

from vcot_lift.verus.syntax.lexer import Node, leaves


@dataclass(frozen=True)
class Refusal:
    line: int
    """In the candidate."""
    reason: str

    def __str__(self) -> str:
        return f"line {self.line}: {self.reason}"


class Violation(Exception):
    """A refusal on its way out of the gate, at an offset in the candidate."""

    def __init__(self, offset: int, reason: str) -> None:
        self.offset = offset
        self.reason = reason


def changed(offset: int, original: str | None, candidate: str | None) -> Violation:
    if original is None:
        return Violation(offset, f"`{candidate}` was added to the original's code")
    if candidate is None:
        return Violation(offset, f"the original's `{original}` is missing")
    return Violation(offset, f"the original has `{original}` here, not `{candidate}`")


def require_same(original: Iterable[Node], candidate: Iterable[Node], end: int) -> None:
    """Object to the first token that differs, or at `end` if the candidate stops short."""
    for old, new in zip_longest(leaves(original), leaves(candidate)):
        if old is None or new is None or old.text != new.text:
            raise changed(new.start if new else end, old.text if old else None, new.text if new else None)
