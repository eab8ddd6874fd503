"""From S-expressions to terms: resolve `let` scopes, and only for what is asked for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from vcot_lift import trampoline
from vcot_lift.errors import BadInput
from vcot_lift.smt import sexp
from vcot_lift.smt.sexp import Sexp
from vcot_lift.smt.terms import PATTERN, Binder, Term
from vcot_lift.trampoline import Recursion

BINDERS = ("forall", "exists", "lambda", "choice")


class _Bindings(NamedTuple):
    """The first `size` names of `table`. A chain of `let`s shares one table, so lookups stay short."""

    table: dict[str, tuple[int, Node | str | None]]  # text: not yet looked up. None: a bound variable
    size: int
    outer: _Bindings | None

    def find(self, name: str) -> Node | None:
        scope: _Bindings | None = self
        while scope is not None:
            entry = scope.table.get(name)
            if entry is not None and entry[0] < scope.size:
                position, value = entry
                if isinstance(value, str):
                    value = Node(value, _Bindings(scope.table, position, scope.outer))
                    scope.table[name] = position, value
                return value
            scope = scope.outer
        return None

    def bind(self, names: Mapping[str, Node | str | None], chained: bool = False) -> _Bindings:
        """A value given as text sees the names before its own."""
        share = chained and self.table.keys().isdisjoint(names.keys())
        table = self.table if share else {}
        table.update(zip(names, enumerate(names.values(), len(table)), strict=True))
        return _Bindings(table, len(table), self.outer if share else self)


class Node:
    """An S-expression with the aliases in its scope. Every use of an alias gives the same node."""

    __slots__ = ("_scope", "_sexp", "_term")

    def __init__(self, text: Sexp, scope: _Bindings = _Bindings({}, 0, None)) -> None:  # noqa: B008
        self._sexp, self._scope = text, scope
        self._term: Term | None = None

    def resolved(self) -> Node:
        """The node that this one stands for, past any `let` and alias."""
        node = self
        while True:
            text = node._sexp
            if isinstance(text, str) and text[0] != "(":
                if (target := node._scope.find(text)) is None:
                    return node
                node = target
            elif sexp.is_let(text):
                node._enter_lets()
            else:
                return node

    def _enter_lets(self) -> None:
        text, scope, chained = self._sexp, self._scope, False
        while sexp.is_let(text):
            if chain := sexp.as_chain(text):
                distinct = dict(chain.bindings)
                is_one_run = len(distinct) == len(chain.bindings)
                for run in [distinct] if is_one_run else [dict([pair]) for pair in chain.bindings]:
                    scope, chained = scope.bind(run, chained), True
                text = chain.body
            else:
                _, bindings, text = _shaped(text, 3)
                pairs = [_shaped(binding, 2) for binding in sexp.items(bindings)]
                scope, chained = (
                    scope.bind({sexp.show(name): Node(value, scope) for name, value in pairs}, chained),
                    True,
                )
        self._sexp, self._scope = text, scope

    def split(self) -> tuple[Sexp, list[Node]]:
        """The head and arguments of a resolved node. Those of a binder are just its body."""
        first, *rest = self.items()
        scope = self._scope
        if first in BINDERS:
            if len(rest) != 2:
                raise _malformed(self._sexp)
            scope = scope.bind(dict.fromkeys(name for name, _ in _variables(rest.pop(0))))
        return first, [Node(item, scope) for item in rest]

    def items(self) -> Sequence[Sexp]:
        """The head and arguments of a resolved node, still as text. An atom is its own head."""
        return sexp.items(self._sexp) or [self._sexp]

    def beside(self, text: Sexp) -> Node:
        """The node for one of `items`."""
        alias = self._scope.find(text) if isinstance(text, str) and text[0] != "(" else None
        return alias or Node(text, self._scope)

    def term(self) -> Term:
        return self._term or trampoline.run(self._read())

    def qid(self) -> str:
        """The id of a resolved quantifier, without reading its body."""
        first, arguments = self.split()
        attributes = arguments[0].resolved()._attributes() if first in BINDERS else []
        return next((sexp.show(value) for key, value in attributes if key == ":qid"), "")

    def _attributes(self) -> list[tuple[Sexp, Sexp]]:
        pairs = sexp.items(self._sexp)[2:] if sexp.head(self._sexp) == "!" else ()
        return list(zip(pairs[::2], pairs[1::2], strict=False))

    def _read(self) -> Recursion[Term]:
        node = self.resolved()
        if node._term is None:
            first, arguments = node.split()
            if first in BINDERS:
                node._term = yield node._read_binder(str(first), arguments[0].resolved())
            elif first == "!" and arguments:
                node._term = yield arguments[0]._read()
            else:
                terms = []
                for argument in arguments:
                    terms.append(argument._atom() or (yield argument._read()))
                node._term = Term(_operator(first), *terms)
        assert node._term is not None
        return node._term

    def _atom(self) -> Term | None:
        """Most nodes are plain symbols, which need no turn of the trampoline."""
        text = self._sexp
        plain = isinstance(text, str) and text[0] != "(" and self._scope.find(text) is None
        return Term(str(text)) if plain else None

    def _read_binder(self, kind: str, body: Node) -> Recursion[Term]:
        parts = [(yield body._read())]
        for key, value in body._attributes():
            if key == PATTERN:
                triggers = []
                for trigger in sexp.items(value):
                    triggers.append((yield body.beside(trigger)._read()))
                parts.append(Term(PATTERN, *triggers))
        return Term(kind, *parts, binder=Binder(_variables(self.items()[1]), self.qid()))


def _variables(declared: Sexp) -> tuple[tuple[str, str], ...]:
    pairs = [_shaped(pair, 2) for pair in sexp.items(declared)]
    return tuple((sexp.show(name), sexp.show(sort)) for name, sort in pairs)


def _operator(head: Sexp) -> str:
    """Z3 prints the test for a constructor as `(_ is C)` or `(_ is-C C is-C)`. Verus writes `is-C`."""
    match sexp.items(head):
        case ["_", "is", str(constructor)]:
            return f"is-{constructor}"
        case ["_", str(test), str(constructor), _] if test == f"is-{constructor}":
            return test
    return sexp.show(head)


def _shaped(text: Sexp, length: int) -> Sequence[Sexp]:
    parts = sexp.items(text)
    if len(parts) != length:
        raise _malformed(text)
    return parts


def _malformed(text: Sexp) -> BadInput:
    return BadInput(f"malformed binding in `{sexp.show(text)[:60]}`")


def read_term(text: str) -> Term:
    """The first term of `text`."""
    return Node(sexp.parse(text)[0]).term()
