"""The part of a log's background theory that one query can use.

Z3 instantiates an axiom only where one of its triggers matches. So an axiom is idle if each trigger has a
function that neither the query nor any axiom in use mentions. In a large crate, nearly all of them are.
"""

from __future__ import annotations

import re
from collections import defaultdict
from functools import lru_cache

from vcot_lift.encoding.log import Command, Log, Query, Section

_SYMBOL = re.compile(r"[^\s()]+")
_TRIGGER = re.compile(r":pattern([^:]*)")
# Steps box values and take them apart where the query did not, so the axioms for that always stay.
_ALWAYS_AT_HAND = (Section.PRELUDE, Section.FUEL, Section.DATATYPES)


@lru_cache(16)
def background(query: Query) -> list[Command]:
    """Every declaration that the query sees, and the axioms that it can trigger."""
    index, commands = _index(query.log), query.log.commands[: query.background]
    used = {number for number in index.unconditional if number < query.background}
    reached: set[str] = set()
    pending = [*index.symbols_in(" ".join(query.preamble))]
    pending += (symbol for number in used for symbol in index.mentioned[number])
    while pending:
        if (symbol := pending.pop()) not in reached:
            reached.add(symbol)
            for number, trigger in index.triggers.get(symbol, ()):
                if number not in used and number < query.background and trigger <= reached:
                    used.add(number)
                    pending += index.mentioned[number]
    return [commands[number] for number in sorted(used)]


class _Index:
    def __init__(self, log: Log) -> None:
        self._optional = {
            symbol
            for symbol, command in log.declarations.items()
            if command.section not in _ALWAYS_AT_HAND or symbol.startswith("FNDEF%")
        }
        self.unconditional: list[int] = []
        self.mentioned: list[set[str]] = []
        self.triggers: dict[str, list[tuple[int, set[str]]]] = defaultdict(list)  # by each of their symbols
        for number, (text, _, _) in enumerate(log.commands):
            self.mentioned.append(self.symbols_in(text) if text.startswith("(assert") else set())
            triggers = [self.symbols_in(trigger) for trigger in _TRIGGER.findall(text)]
            if not (triggers and all(triggers)):
                self.unconditional.append(number)
            for trigger in triggers:
                for symbol in trigger:
                    self.triggers[symbol].append((number, trigger))

    def symbols_in(self, text: str) -> set[str]:
        return self._optional.intersection(_SYMBOL.findall(text))


_index = lru_cache(4)(_Index)
