"""The places where ghost code can be inserted, and what must be added to make room there."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

from vcot_lift.verus.syntax import Block, Function, Statement

_NEVER_VALUED = ("assert", "assert_forall", "assume", "proof")


class Room(Enum):
    BEFORE = auto()  # before `statement`
    END = auto()  # after the last statement of a block that has no value
    TAIL = auto()  # after the block's value, `statement`, which must be given a name
    ELSE = auto()  # in a new `else` of `statement`
    BY = auto()  # in a new `by { }` of the assertion `statement`


@dataclass(frozen=True)
class Gap:
    room: Room
    block: Block
    statement: Statement | None = None

    @property
    def offset(self) -> int:
        """Code before this offset has run when the gap is reached."""
        if self.statement is None:
            return self.block.end - self.block.braced
        return self.statement.start if self.room in (Room.BEFORE, Room.BY) else self.statement.end

    @property
    def ghost(self) -> bool:
        return self.block.ghost or self.room is Room.BY

    @property
    def previous(self) -> Statement | None:
        """The statement of the same block that ran last."""
        earlier = [statement for statement in self.block.statements if statement.end <= self.offset]
        return earlier[-1] if earlier and self.room is not Room.ELSE else None


def before(statement: Statement) -> Gap:
    return Gap(Room.BEFORE, statement.block, statement)


def value_of(block: Block, function: Function) -> Statement | None:
    """The tail expression of a block whose value is used."""
    tail = block.statements[-1] if block.statements else None
    if tail is None or not tail.is_tail or tail.kind in _NEVER_VALUED or tail.open_else is not None:
        return None
    return tail if _is_valued(block, function) else None


def _is_valued(block: Block, function: Function) -> bool:
    if block.parent is None:
        return function.return_type not in (None, "()")
    if block.kind in ("loop", "proof", "by"):
        return False
    return not block.gives_value or value_of(block.parent.block, function) is block.parent


def enclosing(block: Block) -> list[Block]:
    """A block and those around it, innermost first."""
    blocks = [block]
    while (parent := blocks[-1].parent) is not None:
        blocks.append(parent.block)
    return blocks
