"""A task without any of the proof that it still has, so that a completion may prove it in its own way."""

import re
from collections.abc import Iterator, Sequence

from vcot_lift.bench.holes import LIFTED_STEP
from vcot_lift.dataset.stats import is_ghost
from vcot_lift.edit.patch import Patch, Splice
from vcot_lift.verus import gate
from vcot_lift.verus.gate.words import names_in
from vcot_lift.verus.syntax import Block, Function, Source, Span, Statement, walk
from vcot_lift.verus.syntax.hints import Hint, hints_of, is_trusted
from vcot_lift.verus.syntax.lexer import SyntaxFault, leaves, tokenize

_Cut = list[Span]  # spans that go together or not at all


def skeleton(task: Source, helpers: set[str], completion: str) -> str:
    """`task` with blanks wherever the gate would let the text back in. Its contracts and goals stay."""
    kept = " ".join(token.text for token in tokenize(completion))

    def cut(text: str, cuts: Sequence[_Cut]) -> str:
        spans = (span for spans in cuts for span in spans)
        blanked = Patch(text, (Splice(*s, re.sub(".", " ", text[s.start : s.end])) for s in spans)).text
        try:
            if not cuts or not gate.check_tokens(Source(blanked), task):
                return blanked
        except SyntaxFault:
            pass
        half = len(cuts) // 2  # The later half goes first, since a `let` stays while it is used.
        return cut(cut(text, cuts[half:]), cuts[:half]) if half else text

    text, before = cut(task.text, sorted(c for f in _checked(task) for c in _proof_of(f, task))), ""
    while text != before:
        source, before = Source(text), text
        unused = helpers - {name for f in source.functions for name in names_in(f.nodes) if name != f.name}
        cuts: list[_Cut] = [[Span(f.start, f.end)] for f in source.functions if f.name in unused]
        for statement in (s for f in _checked(source) if f.body for s in walk(f.body)):
            cuts += _room_made_at(statement, text, kept)
        text = cut(text, cuts)
    return text


def _checked(source: Source) -> list[Function]:
    return [f for f in source.functions if f.mode != "spec" and f.body and not is_trusted(f)]


def _proof_of(function: Function, source: Source) -> Iterator[_Cut]:
    hints = hints_of(function)
    steps = {hint.statement for hint in hints if hint.kind != "invariant"}
    goals = [hint.span.start for hint in hints if _is_goal(hint, source)]

    def within(block: Block) -> Iterator[_Cut]:
        for statement in block.statements:
            is_proof = block.ghost or is_ghost(statement) or statement in steps
            is_result = statement.is_tail and function.mode == "proof" and function.return_type
            holds_goal = any(statement.start <= goal < statement.end for goal in goals)
            if is_proof and block.braced and not (is_result or holds_goal):
                yield [Span(statement.start, statement.end)]
            yield from (
                [Span(c.start, c.end)] for c in statement.clauses if c.keyword.startswith("invariant")
            )
            if not (is_proof and statement.kind == "let"):
                yield from (cut for inner in statement.blocks for cut in within(inner))

    return within(function.body) if function.body else iter(())


def _is_goal(hint: Hint, source: Source) -> bool:
    """A function without a postcondition, such as a test, exists for its author's assertions and calls."""
    function, statement = hint.function, hint.statement
    if hint.parent or any(clause.keyword in ("ensures", "returns") for clause in function.clauses):
        return False
    if not LIFTED_STEP.search(source.text, function.start, function.end):
        return hint.kind in ("assertion", "call")
    line_end = source.text.find("\n", statement.blocks[0].start if statement.blocks else statement.end)
    above = source.text[: statement.start].rstrip().rpartition("\n")[2].lstrip()  # a long step's reason
    ours = LIFTED_STEP.match(above) or LIFTED_STEP.search(source.text, statement.start, line_end)
    return statement.kind == "assert" and not ours


def _room_made_at(statement: Statement, text: str, kept: str) -> Iterator[_Cut]:
    """What a lift adds to make room for steps: a name for a tail, a `;`, braces, an `else` or a `by`."""
    nodes, last = statement.nodes, statement.block.statements[-2:]
    words = [node.text for node in nodes]
    names_tail = words[0] == "let" and "=" in words and last[0] is statement
    value = " ".join(token.text for token in leaves(nodes[:-1]))
    is_kept_as_tail = any(form in kept for form in (f"{value} }}", f"=> {value} ,", f"| {value} "))
    if names_tail and [node.text for node in last[-1].nodes] == words[1:2]:
        yield [Span(statement.start, nodes[words.index("=")].end), Span(nodes[-1].start, last[-1].end)]
    elif statement is last[-1] and words[-1] == ";" and is_kept_as_tail:
        yield [Span(nodes[-1].start, statement.end)]
    for block in (block for block in statement.blocks if block.braced):
        before, inner, after = text[: block.start].rstrip(), block.statements, text[block.end :].lstrip()
        if not inner and before.endswith((" else", " by")):
            yield [Span(before.rindex(" "), block.end)]
        elif len(inner) == 1 and inner[0].is_tail and before.endswith(("=>", "|")) and after[:1] in ",;)}":
            yield [Span(block.start, block.start + 1), Span(block.end - 1, block.end)]
