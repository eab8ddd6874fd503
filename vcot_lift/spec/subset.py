"""The part of Verus that we are willing to execute.

Mutants break the preconditions that make trusted code safe, and a model may write anything. So a
harness holds only items that pass this check. Verus's front end then refuses any call to a function
that has no specification, which is a second fence around the standard library.
"""

import re
from collections.abc import Container, Iterator, Sequence
from itertools import dropwhile, pairwise

from vcot_lift.verus.gate.words import MACROS, canonical
from vcot_lift.verus.syntax import Function, Item, Source
from vcot_lift.verus.syntax.lexer import Group, Node, leaves
from vcot_lift.verus.syntax.statements import CLAUSE_KEYWORDS

RESERVED = "vcot_"
"""The prefix of every name that we add to a program."""

_MACROS = MACROS | {"vec", "proof", "panic", "unreachable", "unimplemented", "todo", "assert"}
_BEFORE_NEGATION = CLAUSE_KEYWORDS | {"if", "while", "match", "return", "break", "in", "implies", "has"}
_BARRED_WORDS = {"unsafe", "extern", "macro_rules", "mod", "async", "assume_specification", "print_u64"}
_BARRED_MODULES = {"thread", "raw_ptr", "simple_pptr", "cell", "atomic", "atomic_ghost", "rwlock"}
_STANDARD_MODULES = {
    *("vec", "string", "str", "slice", "option", "result", "boxed", "rc", "collections", "cmp", "ops", "mem"),
    *("clone", "convert", "marker", "iter", "char", "usize", "isize"),
    *(f"{sign}{bits}" for sign in "iu" for bits in (8, 16, 32, 64, 128)),
}
_ATTRIBUTES = {
    *("verifier", "verusfmt", "rustfmt", "trigger", "auto", "all_triggers", "via_fn", "derive", "default"),
    *("allow", "warn", "deny", "expect", "inline", "cold", "doc", "must_use", "repr", "non_exhaustive"),
}
_STANDARD_TYPES = {"Vec", "String", "Box", "Rc", "HashMap", "HashSet", "Seq", "Set", "Map"}
_OWN_ROOTS = ("vstd", "crate", "self", "super")
# Verus turns `@` and the operators of a specification into calls of these methods.
_IMPLICIT = re.compile(r"view|spec_\w+")


def objection(nodes: Sequence[Node]) -> str | None:
    """Why this code may not be executed, or None if it may."""
    return next(_objections(nodes), None)


def _objections(nodes: Sequence[Node]) -> Iterator[str]:
    for index, node in enumerate(nodes):
        after = nodes[index + 1 : index + 3]
        first, second = [*(canonical(other.text) for other in after), "", ""][:2]
        if isinstance(node, Group):
            yield from _objections(node.children)
        elif node.text == "#":
            words = [
                canonical(token.text) for token in leaves(after[: 1 + (first == "!")]) if token.kind == "name"
            ]
            if not words or words[0] not in _ATTRIBUTES:
                yield f"the attribute `{''.join(words[:1])}`"
            elif words[0] == "verifier":
                yield from (f"`{word}`" for word in words if word.startswith("external"))
        elif node.kind == "name":
            name = canonical(node.text)
            if (
                name in _BARRED_WORDS
                or name.startswith(RESERVED)
                or (name in _BARRED_MODULES and first == "::")
            ):
                yield f"`{name}`"
            elif name in ("std", "core", "alloc") and first == "::" and second not in _STANDARD_MODULES:
                yield f"`{name}::{second}`"
            elif first == "!" and second in ("(", "[", "{") and name not in _MACROS | _BEFORE_NEGATION:
                yield f"the macro `{name}!`"
            elif name == "use" and _disguises(nodes[index:]):
                yield "`use .. as`"


def _disguises(statement: Sequence[Node]) -> bool:
    """Whether a `use` could pass off a barred module or macro under a name that is allowed."""
    words = [canonical(token.text) for token in leaves(statement)]
    words = words[: words.index(";") if ";" in words else None]
    suspect = _MACROS | _BEFORE_NEGATION | _BARRED_MODULES | {"std", "core", "alloc"}
    return "as" in words and (words[1] not in _OWN_ROOTS or not suspect.isdisjoint(words))


def excluded_items(source: Source) -> dict[Item, str]:
    """The items that a harness must leave out, each with what it uses that is not allowed."""
    reasons = {unit: _unit_objection(unit) for unit in _units(source.items)}
    excluded = {unit: reason for unit, reason in reasons.items() if reason}
    mentioned = {unit: _mentioned(unit) for unit in reasons}
    pending = [unit for unit in excluded if unit.name != "main"]
    while pending:
        name = _name(gone := pending.pop())
        for unit, (names, called) in mentioned.items():
            if unit not in excluded and name in (called if gone.keyword == "fn" else names):
                excluded[unit] = f"`{name}`, which uses {excluded[gone]}"
                pending.append(unit)
    return excluded


def _name(item: Item) -> str:
    """For `assume_specification [a::f]`, `f`."""
    after = dropwhile(lambda node: node.text != "assume_specification", item.nodes)
    path = next((node.children for node in after if isinstance(node, Group) and node.text == "["), ())
    return next(
        (b.text for a, b in reversed([*pairwise(path)]) if a.text == "::" and b.kind == "name"), item.name
    )


def unused_functions(source: Source, root: Function, excluded: Container[Item]) -> set[Item]:
    """The functions that neither `root` nor any other kind of item leads to, by name."""
    units = list(_units(source.items))
    unused = {unit for unit in units if unit.keyword == "fn" and unit is not root}
    unused -= {unit for unit in unused if unit.container is not None and _IMPLICIT.fullmatch(unit.name)}
    pending = [unit for unit in units if unit not in unused and unit not in excluded]
    while pending:
        names, _ = _mentioned(pending.pop())
        pending += (used := [unit for unit in unused if unit.name in names])
        unused.difference_update(used)
    return unused


def _units(items: Sequence[Item]) -> Iterator[Item]:
    """The items that can be left out one by one. A trait, or an implementation of one, stays whole."""
    for item in items:
        yield from [item] * (item.keyword != "verus")
        if not _is_whole(item):
            yield from _units(item.members or ())


def _is_whole(item: Item) -> bool:
    return item.members is None or item.keyword == "trait" or any(node.text == "for" for node in item.nodes)


def _unit_objection(item: Item) -> str | None:
    if not item.in_verus_macro and item.keyword not in ("use", "mod", "#"):
        return "code outside `verus!`"
    if isinstance(item, Function) and item.mode != "exec":
        return None  # It is erased.
    if item.members is None:
        return objection(item.nodes)
    header = objection([node for node in item.nodes[:-1] if node.text != "mod"])
    members = map(_unit_objection, item.members if _is_whole(item) else ())
    return header or next(filter(None, members), None)


def _mentioned(item: Item) -> tuple[set[str], set[str]]:
    """All the words of a unit, and those that it calls."""
    words = [token.text for token in leaves(item.nodes if _is_whole(item) else item.nodes[:-1])]
    windows = zip(["", *words], words, words[1:], words[2:], strict=False)
    return set(words), {
        word
        for owner, before, word, after in windows
        if after in ("(", "::") and before != "fn" and not (before == "::" and owner in _STANDARD_TYPES)
    }
