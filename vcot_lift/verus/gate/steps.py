"""The grammar of what may be added: proof steps and lemmas.

In executable code only the forms that `verus!` erases are allowed. Each has a fixed outline, so that
where it ends does not depend on our reading an expression as Verus does.
"""

from collections.abc import Container, Iterator, Sequence
from itertools import pairwise

from vcot_lift.verus.gate.refusal import Violation
from vcot_lift.verus.gate.words import Vocabulary, canonical
from vcot_lift.verus.syntax import Function, Statement
from vcot_lift.verus.syntax.cursor import Cursor
from vcot_lift.verus.syntax.lexer import Group, Node
from vcot_lift.verus.syntax.statements import BLOCK_LIKE

_LEMMA_MODIFIERS = ("pub", "(", "proof", "spec", "open", "closed")
_LEMMA_CLAUSES = ("requires", "recommends", "ensures", "decreases")


def check_step(statement: Statement, words: Vocabulary, owned: Container[str]) -> None:
    """Object unless `statement` is a step that may be added to one of the author's blocks."""
    words.check(statement.nodes, owned)
    texts = [node.text for node in without_semicolon(statement)]
    if not is_terminated(statement) or ";" in texts:
        raise Violation(statement.start, "an added statement must end with `;` or a block")
    match texts:
        case [] | ["proof", "{"] | ["let", "ghost", _, *_] | ["broadcast", "use", *_] | ["assert", "("]:
            pass
        case ["reveal" | "reveal_with_fuel", "("]:
            pass
        case ["assert", "forall", *claim, "by", "{"] if "by" not in claim:
            pass
        case ["assert", "(", "by", *_]:
            check_justification(without_semicolon(statement)[2:], words, owned)
        case _ if not statement.block.ghost:
            raise Violation(
                statement.start,
                "this is executable code; a step goes in `assert`, `proof { }` or `let ghost`",
            )
        case _ if statement.kind in ("let", "if", "match", "block", "macro"):
            pass
        case [_, *_, "("] | [_, "=", *_] if statement.kind == "expression":
            pass  # A lemma call, or an assignment that the vocabulary has allowed.
        case _:
            raise Violation(statement.start, "this is not a proof step")


def check_justification(nodes: Sequence[Node], words: Vocabulary, owned: Container[str]) -> None:
    """Object unless `nodes` are the `by ..` of an assertion."""
    words.check(nodes, owned)
    match [node.text for node in nodes]:
        case ["by", "{"] | ["by", "("] | ["by", "(", "{"]:
            pass
        case ["by", "(", "requires", *premises, _] if "{" not in premises:
            pass
        case _:
            raise Violation(
                nodes[0].start,
                "expected `by { .. }` or `by (prover) requires ..`, with no bare braces in a premise",
            )


def check_lemma(function: Function, words: Vocabulary) -> None:
    """Object unless `function` is a new proof or spec function that Verus will check."""
    at = Cursor(function.nodes)
    while at.accept(*_LEMMA_MODIFIERS):
        pass
    if not at.accept("fn") or function.mode == "exec":
        words.check(function.nodes[at.index : at.index + 2] if at.peek() == "#" else (), None)
        raise Violation(function.nodes[0].start, "a new function must be a plain `proof fn` or `spec fn`")
    start = function.nodes[0].start
    if function.braces is None:
        raise Violation(start, f"`{function.name}` has no body, so nothing proves it")
    if canonical(function.name) in words.in_use:
        raise Violation(start, f"the new function `{function.name}` would shadow a name in use")
    for clause in function.clauses:
        if clause.keyword not in _LEMMA_CLAUSES:
            raise Violation(clause.start, f"a new function may not have `{clause.keyword}`")
    keywords = {clause.start for clause in function.clauses}
    cuts = [index for index, node in enumerate(function.nodes) if node.start in keywords]
    for keyword, following in pairwise([at.index - 1, *cuts, len(function.nodes)]):
        words.check(function.nodes[keyword + 1 : following], None)


def bound_names(statement: Statement) -> Iterator[Node]:
    """The variables that `statement` declares for the rest of its block."""
    if statement.kind == "let":
        at = Cursor(statement.nodes)
        at.skip_to({":", "=", ";"})
        yield from _pattern_variables(at.since(0))


def without_semicolon(statement: Statement) -> Sequence[Node]:
    return statement.nodes[:-1] if statement.nodes[-1].text == ";" else statement.nodes


def is_terminated(statement: Statement) -> bool:
    """Whether Verus is sure to end `statement` where we do, whatever follows it."""
    last = statement.nodes[-1].text
    return (
        statement.is_tail
        or last == ";"
        or (last == "{" and (statement.kind in BLOCK_LIKE or statement.kind == "item"))
    )


def _pattern_variables(nodes: Sequence[Node]) -> Iterator[Node]:
    at = Cursor(nodes)
    while at:
        node = at.take()
        if isinstance(node, Group):
            yield from _pattern_variables(node.children)
        elif node.text in ("let", "ghost", "mut", "ref", "_"):
            continue
        elif node.kind == "name" and (at.peek() not in ("(", "{", "::", ":")):
            yield node
