"""What Z3 may assume at one point of a query."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from vcot_lift.encoding.log import Query
from vcot_lift.encoding.lowering import Obligation
from vcot_lift.smt.terms import TRUE, Term, show

_texts: WeakKeyDictionary[Term, str] = WeakKeyDictionary()


def smt_text(term: Term) -> str:
    if term not in _texts:
        _texts[term] = show(term)
    return _texts[term]


@dataclass(frozen=True)
class Context:
    """The `commands` follow the query's background theory."""

    commands: tuple[str, ...]
    assumed: tuple[Term, ...] = ()  # those of the commands that were given as terms

    @staticmethod
    def on_entry(query: Query) -> Context:
        return Context(tuple(query.preamble[:-1]))

    @staticmethod
    def of(obligation: Obligation) -> Context:
        return Context.on_entry(obligation.query).assuming(premise.term for premise in obligation.path)

    def assuming(self, terms: Iterable[Term]) -> Context:
        added = tuple(term for term in terms if term is not TRUE)
        commands = (f"(assert {smt_text(term)})" for term in added)
        return Context((*self.commands, *commands), self.assumed + added)

    def declaring(self, sorts: Mapping[str, str]) -> Context:
        """Constants that are declared already stay as they are."""
        commands = (f"(declare-const {name} {sort})" for name, sort in sorts.items())
        fresh = tuple(command for command in commands if command not in self.commands)
        return Context(self.commands + fresh, self.assumed)
