"""The keywords, macros, attributes and operators that added text may use.

Lemmas and spec functions are an open set, and Verus checks each use of one. What it does not check
comes from three closed sets: Rust's keywords, Verus's built-in directives, and macros and attributes.
"""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from unicodedata import normalize

from vcot_lift.verus.gate.refusal import Violation
from vcot_lift.verus.syntax import Function, Source
from vcot_lift.verus.syntax.lexer import Group, Node, leaves
from vcot_lift.verus.syntax.statements import CLAUSE_KEYWORDS

MACROS = frozenset({
    "seq", "set", "map", "iset", "imap", "matches", "calc", "assert_by_contradiction", "assert_seqs_equal",
    "assert_sets_equal", "assert_isets_equal", "assert_maps_equal", "assert_imaps_equal",
    "assert_multisets_equal", "decreases_to",
})  # fmt: skip
ATTRIBUTES = frozenset({"trigger", "auto", "all_triggers"})

_KEYWORDS = frozenset({
    "as", "async", "await", "become", "box", "break", "const", "continue", "crate", "do", "dyn", "else",
    "enum", "extern", "false", "fn", "for", "if", "impl", "in", "let", "loop", "macro", "macro_rules",
    "match", "mod", "move", "mut", "pub", "ref", "return", "self", "Self", "static", "struct", "super",
    "trait", "true", "try", "type", "unsafe", "use", "where", "while", "yield", "tracked", "proof_fn",
})  # fmt: skip
_EXPRESSION_KEYWORDS = frozenset({
    "as", "crate", "dyn", "else", "false", "if", "let", "match", "ref", "self", "Self", "super", "true",
    "where",
})  # fmt: skip
# These also start items, so they are allowed only after a token that no item can follow.
_TYPE_KEYWORDS = {"impl": (":", "&"), "const": ("<", ",", "*"), "use": ("broadcast",)}
_BEFORE_NEGATION = CLAUSE_KEYWORDS | {"if", "match", "return", "implies", "has"}
_ASSIGNMENTS = frozenset({"=", "+=", "-=", "*=", "/=", "%=", "^=", "&=", "|=", "<<=", ">>="})

# vstd's only public items that rest on a bare `assume`. Its `admit`s stand for axioms about its own types.
UNSOUND = frozenset({"assume", "new_assuming_finite", "lemma_set_new_assuming_finite"})
_TRUSTING = frozenset({
    "assume", "assume_", "admit", "assume_new", "assume_new_fallback", "assume_specification",
    "inline_air_stmt", "no_method_body", "global_size_of", "proof_from_false", "unreached",
    "erased_ghost_value", "shadow_ghost_value", "ghost_exec", "tracked_exec", "tracked_exec_borrow",
})  # fmt: skip
# `verus!` turns clauses and proof syntax into calls to these, and Verus also honours a call written by hand.
_DIRECTIVES = (CLAUSE_KEYWORDS - {"when", "via"}) | {
    "decreases_when", "decreases_by", "recommends_by", "extra_dependency", "no_unwind_when",
    "opens_invariants_none", "opens_invariants_any", "opens_invariants_except", "opens_invariants_set",
    "reveal_hide_", "reveal_hide_internal_path_", "assert_", "assert_by", "assert_forall_by",
    "assert_nonlinear_by", "assert_bitvector_by", "assert_bit_vector", "closure_to_fn_proof",
    "opens_invariant_mask", "inv_mask_none", "inv_mask_any", "inv_mask_list", "inv_mask_list_compl",
    "inv_mask_set", "atomic_spec", "atomic_call_loop", "atomically", "no_abort",
}  # fmt: skip
_MUTATING = frozenset({"borrow_mut", "deref_mut", "mut_ref_tracked"})
_CHANGES_STATE = "can change the author's ghost state"


def canonical(name: str) -> str:
    """The name as rustc compares it."""
    return normalize("NFC", name.removeprefix("r#"))


def names_in(nodes: Iterable[Node]) -> set[str]:
    """The names that `nodes` look up in their scope, which fields and methods are not."""
    names, previous = set(), ""
    for token in leaves(nodes):
        if token.kind == "name" and previous != ".":
            names.add(canonical(token.text))
        previous = token.text
    return names


@dataclass(frozen=True)
class Vocabulary:
    """What one original makes of the names that an edit might use."""

    in_use: frozenset[str]
    barred: dict[str, str]
    """Names that may not be added, each with what it does."""
    macros: frozenset[str]

    def check(self, nodes: Sequence[Node], owned: Container[str] | None) -> None:
        """Object to anything unlisted in `nodes`, at any depth.

        `owned` holds the variables that are the author's. It is None in a new function, where none are.
        """
        binding = False
        for index, node in enumerate(nodes):
            before = nodes[index - 1].text if index else ""
            after = nodes[index + 1 : index + 3]
            if isinstance(node, Group):
                self.check(node.children, owned)
            elif node.kind == "name":
                self._check_name(nodes, index, owned is None)
            elif node.text == "#":
                _check_attribute(node, after)
            elif node.text == "$" or (node.text == "?" and [n.text for n in after[:1]] != ["Sized"]):
                raise Violation(node.start, f"`{node.text}` is not allowed in a proof step")
            elif (
                owned is not None
                and not binding
                and (node.text in _ASSIGNMENTS or (before, node.text) == ("<", ">="))
            ):
                _check_assignment(nodes, index, owned)  # `x::<>= 1` assigns too.
            binding = node.text == "let" or (binding and node.text != ";" and not node.text.endswith("="))

    def _check_name(self, nodes: Sequence[Node], index: int, in_new_function: bool) -> None:
        node, name = nodes[index], canonical(nodes[index].text)
        before = ["", "", *(other.text for other in nodes[max(0, index - 2) : index])][-2:]
        after = nodes[index + 1 : index + 3]
        if name in self.barred:
            raise Violation(node.start, f"`{name}` {self.barred[name]}")
        if name.startswith("tracked_") and after and after[0].text in ("(", "::"):
            raise Violation(node.start, f"`{name}` {_CHANGES_STATE}")
        if name in _DIRECTIVES and before[1] != "." and (*before, name) != ("by", "(", "requires"):
            raise Violation(node.start, f"`{name}` would change a specification or how it is checked")
        is_macro = len(after) == 2 and after[0].text == "!" and after[1].kind == "group"
        if is_macro and node.text not in _BEFORE_NEGATION and name not in self.macros:
            raise Violation(node.start, f"`{name}!` is not one of the listed vstd macros")
        if name not in _KEYWORDS or name in _EXPRESSION_KEYWORDS or before[1] in _TYPE_KEYWORDS.get(name, ()):
            return
        if name == "mut" and before[1] in ("", "let", "ghost", ",", "*"):
            return
        if not (name == "return" and in_new_function):
            raise Violation(node.start, f"`{name}` is not allowed in a proof step")


@lru_cache(maxsize=4)
def vocabulary(original: Source) -> Vocabulary:
    barred = dict.fromkeys(_TRUSTING, "is trusted, not proved") | dict.fromkeys(_MUTATING, _CHANGES_STATE)
    for function in original.functions:
        if function.mode == "proof" and (effect := _effect(original, function)):
            barred[canonical(function.name)] = effect
    words = [canonical(token.text) for token in leaves(n for item in original.items for n in item.nodes)]
    barred = dict.fromkeys(UNSOUND.difference(words), "is unsound") | barred
    triples = list(zip(words, words[1:], words[2:], strict=False))
    renamings = [(name, alias) for name, word, alias in triples if word == "as" and name != alias]
    barred_too = _DIRECTIVES | barred.keys()
    while found := {
        alias: name for name, alias in renamings if name in barred_too and alias not in barred_too
    }:
        barred |= {alias: f"is another name for `{name}`" for alias, name in found.items()}
        barred_too |= found.keys()
    redefined = {name for word, _, name in triples if word == "macro_rules"} | {a for _, a in renamings}
    return Vocabulary(frozenset(words), barred, MACROS - redefined)


def _effect(source: Source, lemma: Function) -> str | None:
    """Why one of the author's own lemmas may not be called. Their axioms may: they trust them already."""
    if any("mut" in parameter.type.replace("&", " ").split() for parameter in lemma.parameters):
        return _CHANGES_STATE
    clauses = {clause.keyword: clause.expressions for clause in lemma.clauses}
    conclusions = [source.text[start:end] for start, end in clauses.get("ensures", ())]
    if "false" in conclusions and not clauses.get("requires"):
        return "proves anything, as `admit` does"
    return None


def _check_attribute(sign: Node, after: Sequence[Node]) -> None:
    brackets = next((node for node in after if isinstance(node, Group)), None)
    inside = [node.text for node in brackets.children] if brackets else []
    if not inside or inside[0] not in ATTRIBUTES or inside[1:2] == ["::"]:
        written = "".join(token.text for token in leaves(brackets.children if brackets else ()))
        raise Violation(sign.start, f"the attribute `{written}` is not allowed; only triggers are")


def _check_assignment(nodes: Sequence[Node], index: int, owned: Container[str]) -> None:
    """A step may assign only to a whole variable that a step declared."""
    alone = index == 1 or (index > 1 and nodes[index - 2].text in (";", "{", "=>"))
    if not alone or nodes[index - 1].kind != "name" or canonical(nodes[index - 1].text) in owned:
        raise Violation(nodes[index].start, "a step may assign only to a ghost variable that a step declared")
