"""Counting tokens, and keeping concurrent questions within one budget."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass

from vcot_lift.model.errors import BudgetSpent

_SHORTEST_USEFUL_REPLY = 256


@dataclass(frozen=True)
class Usage:
    """What was used. `requests` and the tokens include failed attempts."""

    requests: int = 0
    cached_replies: int = 0
    input_tokens: int = 0
    cache_write_tokens: int = 0
    cache_read_tokens: int = 0
    output_tokens: int = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.cache_write_tokens + self.cache_read_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))


class Ledger:
    """The running total. A request holds its worst case until its real cost is known."""

    def __init__(self, budget: int | None) -> None:
        self.usage = Usage()
        self._budget = budget
        self._held = 0
        self._changed = threading.Condition()

    def charge(self, usage: Usage) -> None:
        with self._changed:
            self.usage += usage

    @contextmanager
    def hold(self, question: int, reply: int) -> Iterator[int]:
        """Set tokens aside for one request, and yield how many of them its reply may have."""
        if (budget := self._budget) is None:
            yield reply
            return

        def room() -> int:
            return budget - self.usage.tokens - self._held - question

        with self._changed:
            # Requests under way mostly use far less than they hold, so wait for them before cutting this one.
            self._changed.wait_for(lambda: room() >= reply or not self._held)
            if room() < min(reply, _SHORTEST_USEFUL_REPLY):
                raise BudgetSpent(
                    f"the budget of {budget:,} tokens does not cover the next question: "
                    f"{self.usage.tokens:,} are used, and it needs about {question:,} and a reply"
                )
            reply = min(reply, room())
            self._held += question + reply
        try:
            yield reply
        finally:
            with self._changed:
                self._held -= question + reply
                self._changed.notify_all()
