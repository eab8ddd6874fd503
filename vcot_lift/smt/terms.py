"""Interned SMT terms. Equal terms are one object, so comparison is free and sharing is kept."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from threading import Lock
from typing import ClassVar, NamedTuple
from weakref import WeakValueDictionary


class Binder(NamedTuple):
    variables: tuple[tuple[str, str], ...]  # (name, sort)
    qid: str = ""


class Term:
    """An application, or with a `binder` a quantifier whose arguments are its body and its patterns.

    Terms hash by address. Keep them in dicts, not sets, wherever order can reach the output.
    """

    __slots__ = ("__weakref__", "args", "binder", "op", "quantified")
    _interned: ClassVar[WeakValueDictionary[tuple[object, ...], Term]] = WeakValueDictionary()
    _interning: ClassVar[Lock] = Lock()

    op: str
    args: tuple[Term, ...]
    binder: Binder | None
    quantified: bool

    def __new__(cls, op: str, *args: Term, binder: Binder | None = None) -> Term:
        key = (op, binder, *map(id, args))
        term = cls._interned.get(key)
        if term is None:
            term = super().__new__(cls)
            term.op, term.args, term.binder = op, args, binder
            term.quantified = binder is not None or any(arg.quantified for arg in args)
            with cls._interning:
                term = cls._interned.setdefault(key, term)
        return term

    def with_args(self, args: Iterable[Term]) -> Term:
        return Term(self.op, *args, binder=self.binder)

    @property
    def body(self) -> Term:
        return self.args[0]

    @property
    def patterns(self) -> tuple[Term, ...]:
        return self.args[1:]

    @property
    def variables(self) -> tuple[Term, ...]:
        return tuple(Term(name) for name, _ in self.binder.variables) if self.binder else ()

    @property
    def qid(self) -> str:
        return self.binder.qid if self.binder else ""

    def __repr__(self) -> str:
        return show(self)


TRUE, FALSE = Term("true"), Term("false")
PATTERN = ":pattern"


def negate(term: Term) -> Term:
    return term.args[0] if term.op == "not" else Term("not", term)


def conjoin(terms: Iterable[Term]) -> Term:
    return _connect("and", terms, unit=TRUE, zero=FALSE)


def disjoin(terms: Iterable[Term]) -> Term:
    return _connect("or", terms, unit=FALSE, zero=TRUE)


def _connect(op: str, terms: Iterable[Term], unit: Term, zero: Term) -> Term:
    kept = [term for term in dict.fromkeys(terms) if term is not unit]
    if zero in kept:
        return zero
    return Term(op, *kept) if len(kept) > 1 else kept[0] if kept else unit


def implies(premises: Iterable[Term], conclusion: Term) -> Term:
    premise = conjoin(premises)
    return conclusion if premise is TRUE else Term("=>", premise, conclusion)


def conjuncts(term: Term) -> list[Term]:
    found, pending = [], [term]
    while pending:
        term = pending.pop()
        if term.op == "and":
            pending += reversed(term.args)
        elif term is not TRUE:
            found.append(term)
    return found


def split_implication(term: Term) -> tuple[list[Term], Term]:
    """The premises of `a && b ==> c ==> d`, and `d`."""
    premises = []
    while term.op == "=>":
        premises += conjuncts(term.args[0])
        term = term.args[1]
    return premises, term


def subterms(*roots: Term, descend: Callable[[Term], bool] = lambda _: True) -> Iterator[Term]:
    """Each distinct subterm once, arguments first."""
    seen: set[Term] = set()
    pending = [(root, False) for root in reversed(roots)]
    while pending:
        term, expanded = pending.pop()
        if expanded:
            yield term
        elif term not in seen:
            seen.add(term)
            pending.append((term, True))
            if descend(term):
                pending += [(arg, False) for arg in reversed(term.args)]


def mentions(term: Term, wanted: Iterable[Term]) -> bool:
    return not set(wanted).isdisjoint(subterms(term))


def rewrite(root: Term, rule: Callable[[Term], Term], done: dict[Term, Term] | None = None) -> Term:
    """Apply `rule` once to every subterm, arguments first. `done` holds results already known."""
    results = {} if done is None else done
    for term in subterms(root, descend=lambda term: term not in results):
        if term not in results:
            results[term] = rule(term.with_args([results[arg] for arg in term.args]))
    return results[root]


def substitute(term: Term, replacements: Mapping[Term, Term]) -> Term:
    """Replace whole subterms. Verus never binds a name twice on one path, so nothing is captured."""
    return rewrite(term, lambda same: same, dict(replacements))


def match(pattern: Term, term: Term, variables: Collection[Term]) -> dict[Term, Term] | None:
    """Values for `variables` that turn `pattern` into `term`."""
    values: dict[Term, Term] = {}
    pending = [(pattern, term)]
    while pending:
        pattern, term = pending.pop()
        if pattern in variables:
            if values.setdefault(pattern, term) is not term:
                return None
        elif (pattern.op, pattern.binder, len(pattern.args)) == (term.op, term.binder, len(term.args)):
            pending += zip(pattern.args, term.args, strict=True)
        else:
            return None
    return values


def instantiate(quantifier: Term, values: Iterable[Term]) -> Term:
    return substitute(quantifier.body, dict(zip(quantifier.variables, values, strict=True)))


def anonymous(term: Term) -> Term:
    """The same for any two terms that differ only in their quantifiers' variable names, ids and triggers."""

    def rule(part: Term) -> Term:
        if part.binder is None:
            return part
        depth = sum(inner.op in ("forall", "exists") for inner in subterms(part.body))
        return Term(part.op, instantiate(part, (Term(f"{depth}.{n}") for n in range(len(part.variables)))))

    return rewrite(term, rule) if term.quantified else term


def show(root: Term, limit: int | None = None) -> str:
    """SMT-LIB text. Sharing can make it exponentially long, so `limit` cuts it at that many pieces."""
    pieces: list[str] = []
    pending: list[Term | str] = [root]
    while pending:
        if limit is not None and len(pieces) >= limit:
            return "".join(pieces) + " ..."
        item = pending.pop()
        if isinstance(item, str):
            pieces.append(item)
        elif not item.args:
            pieces.append(item.op)
        else:
            pending += reversed(_layout(item))
    return "".join(pieces)


def _layout(term: Term) -> list[Term | str]:
    spaced: list[Term | str] = [piece for arg in term.args for piece in (" ", arg)]
    if term.op == PATTERN:
        return [PATTERN, " (", *spaced[1:], ")"]
    if term.binder is None:
        return ["(" + term.op, *spaced, ")"]
    variables = " ".join(f"({name} {sort})" for name, sort in term.binder.variables)
    if not term.patterns and not term.qid:
        return [f"({term.op} ({variables})", *spaced, ")"]
    names = f" :qid {term.qid} :skolemid {_skolem_id(term.qid)}" if term.qid else ""
    return [f"({term.op} ({variables}) (!", *spaced, names + "))"]


def _skolem_id(qid: str) -> str:
    return f"|skolem_{qid[1:]}" if qid.startswith("|") else f"skolem_{qid}"
