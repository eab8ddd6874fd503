"""The paper's semantic blocks, and a program with holes in place of some of them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Literal

from vcot_lift.dataset.stats import is_ghost
from vcot_lift.edit.patch import Patch, Splice
from vcot_lift.verus import gate
from vcot_lift.verus.gate.refusal import Violation
from vcot_lift.verus.gate.steps import check_lemma
from vcot_lift.verus.gate.words import names_in, vocabulary
from vcot_lift.verus.syntax import Block, Function, Source, Span, Statement, walk
from vcot_lift.verus.syntax.hints import cuts, hints_of
from vcot_lift.verus.syntax.lexer import SyntaxFault, Token, leaves, tokenize
from vcot_lift.verus.syntax.statements import CLAUSE_KEYWORDS

Kind = Literal["assertion", "invariant", "lemma"]

MARKERS: dict[Kind, str] = {
    "assertion": "// Fill in a block of assertions here to complete the proof",
    "invariant": "// Fill in loop invariants here",
    "lemma": "// Complete the lemma function below",
}
LIFTED_STEP = re.compile(
    r"(?:[;{}] |^[ \t]*)// (?:by|for) "
    r"(?:the (?:invariant|precondition|contract of|definition of|meaning of /)"
    r"|an earlier assertion|induction(?:,|\s*$)|how it was chosen|\w+_\w+(?:,|\s*$))",
    re.MULTILINE,
)
"""The comment with which a lift gives the reason for a step."""
_REST_OF_LINE = re.compile(r"[ \t]*(?://[^\r\n]*)?(?=(\r?\n)?)")


@dataclass(frozen=True)
class ProofBlock:
    """One lemma, one loop's invariants, or the assertions between two executable statements."""

    kind: Kind
    function: Function
    spans: tuple[Span, ...]
    """Several, if ghost code that must stay comes between. For a lemma, what its braces hold."""
    with_contract: bool = False
    """A helper lemma's contract is proof too. That of any other is a specification, and stays."""


def proof_blocks(source: Source) -> list[ProofBlock]:
    """In source order. Only what the gate would let a completion put back is in a block."""
    helpers = _helpers(source)
    found = [b for f in source.functions for b in _blocks_of(f, source, f.name in helpers)]
    if not _may_go(source, found):
        kept = ([s for s in block.spans if _may_go(source, [replace(block, spans=(s,))])] for block in found)
        found = [replace(b, spans=tuple(spans)) for b, spans in zip(found, kept, strict=True) if spans]
    return sorted(found, key=lambda block: block.spans)


def with_dependents(source: Source, chosen: list[ProofBlock], every: list[ProofBlock]) -> list[ProofBlock]:
    """A lift's steps restate the invariants and lemmas that they use, so these take the steps along."""
    lemmas = {block.function.name for block in chosen if block.with_contract}
    users = {block.function for block in chosen if block.kind == "invariant"}
    users |= {f for f in source.functions if lemmas & set(re.findall(r"\w+", source.text[f.start : f.end]))}
    along = (b for b in every if b.function in users and b.kind != "invariant" and b not in chosen)
    return [*chosen, *(replace(block, with_contract=False) for block in along)]


def with_holes(source: Source, blocks: Sequence[ProofBlock], *, without_ghosts: bool = False) -> str:
    """The text with the released benchmark's markers in place of `blocks`."""
    edits = [edit for block in blocks for edit in _edits(source, block)]
    return Patch(source.text, [*edits, *(_unused_ghosts(source, blocks) if without_ghosts else ())]).text


class TaskText:
    """The text of a task. A lemma in it may be a bare signature, which `reference` tells the end of."""

    def __init__(self, text: str, reference: str) -> None:
        self._text, self._reference = text, reference
        self._bare = dict(_bare_lemmas(text, reference))

    def empty(self) -> str:
        """The program with nothing in its holes."""
        return self._with_contracts({})

    @cached_property
    def helpers(self) -> set[str]:
        """The lemmas that are only a means to the proof."""
        return _helpers(Source(self._reference))

    def with_invariants(self) -> str:
        """The same, but with the reference's invariants."""
        empty, edits = Source(self.empty()), []
        for loop, own in zip(_loops(empty), _loops(reference := Source(self._reference)), strict=False):
            if len(loop.clauses) < len(own.clauses):
                body = loop.blocks[-1].start
                clauses = reference.text[own.clauses[0].start : own.blocks[-1].start]
                edits.append(Splice(loop.clauses[0].start if loop.clauses else body, body, clauses))
        return Patch(empty.text, edits).text

    def check_tokens(self, completion: str) -> gate.Refusal | None:
        """The first half of the gate. A bare lemma may gain any contract that a new lemma could have."""
        try:
            candidate = Source(completion)
            lemmas = [function for function in candidate.functions if function.name in self._bare]
            original = Source(self._with_contracts({f.name: _contract(candidate, f) for f in lemmas}))
            refusals = (_refuse_as_helper(f, candidate, original) for f in lemmas)
            return gate.check_tokens(original, candidate) or next(filter(None, refusals), None)
        except SyntaxFault as fault:
            return gate.Refusal(fault.line, fault.reason)

    def _with_contracts(self, contracts: dict[str, str]) -> str:
        ends = (Splice(end, end, f" {contracts.get(name, '')}{{}}") for name, end in self._bare.items())
        return Patch(self._text, ends).text


def _loops(source: Source) -> Iterator[Statement]:
    bodies = (function.body for function in source.functions if function.body)
    return (statement for body in bodies for statement in walk(body) if statement.kind == "loop")


def _blocks_of(function: Function, source: Source, is_helper: bool) -> Iterator[ProofBlock]:
    body, hints = function.body, hints_of(function)
    if body is None or function.mode == "spec":
        return
    if function.mode == "proof":
        inside = Span(body.start + 1, body.end - 1)
        lemma = ProofBlock("lemma", function, (inside,), is_helper)
        # A lemma that must keep some of its body, such as its result, is cut as executable code is.
        if (hints or (lemma.with_contract and function.clauses)) and _may_go(source, [lemma]):
            yield lemma
            return
    invariants = (hint for hint in hints if hint.kind == "invariant")
    for _, of_loop in groupby(invariants, key=lambda hint: hint.statement):
        parts = [span for span, _ in cuts(source, list(of_loop))]
        yield ProofBlock("invariant", function, (Span(parts[0].start, parts[-1].end),))
    steps = {hint.statement for hint in hints if hint.kind != "invariant"}
    yield from (ProofBlock("assertion", function, run) for run in _runs(body, steps))


def _runs(block: Block, steps: set[Statement]) -> Iterator[tuple[Span, ...]]:
    def goes(statement: Statement) -> bool:
        inside = (inner for b in statement.blocks for inner in walk(b)) if statement.kind == "proof" else ()
        return block.braced and not steps.isdisjoint([statement, *inside])

    for is_proof, together in groupby(
        block.statements, lambda s: goes(s) or is_ghost(s) or s.kind == "empty"
    ):
        if not is_proof:
            yield from (run for code in together for inner in code.blocks for run in _runs(inner, steps))
        elif stretches := [list(stretch) for going, stretch in groupby(together, goes) if going]:
            yield tuple(Span(stretch[0].start, stretch[-1].end) for stretch in stretches)


def _helpers(source: Source) -> set[str]:
    """The private lemmas, each the only function of its name, that some other kind of function leads to."""
    names = [function.name for function in source.functions]
    private = {
        f.name: f
        for f in source.functions
        if f.nodes[0].text == "proof" and f.container is None and f.return_type is None
        if names.count(f.name) == 1 and not _refuse_as_helper(f, source, source)
    }
    calls = {f: private.keys() & (set(names_in(f.nodes)) - {f.name}) for f in source.functions}
    called = set[str]().union(*calls.values())
    found, callers = set[str](), [f for f in source.functions if f.name not in called]
    while new := set[str]().union(*(calls[f] for f in callers)) - found:
        found, callers = found | new, [private[name] for name in new]
    return found


def _unused_ghosts(source: Source, blocks: Sequence[ProofBlock]) -> Iterator[Splice]:
    """Cuts of each `let ghost` that only `blocks` use."""
    text, gone = source.text, [span for block in blocks if block.kind != "invariant" for span in block.spans]
    for function in {block.function for block in blocks if block.kind == "assertion"}:
        tokens = list(leaves(function.nodes))
        for let in reversed(list(walk(function.body))) if function.body else ():
            words, span = [node.text for node in let.nodes], Span(let.start, let.end)
            uses = (t.start for t in tokens if [t.text] == words[2:3] and let.end <= t.start < let.block.end)
            is_cut = [any(start <= at < end for start, end in gone) for at in (let.start, *uses)]
            if words[:2] != ["let", "ghost"] or is_cut[0] or len(is_cut) == 1 or not all(is_cut[1:]):
                continue
            if _may_go(source, [ProofBlock("assertion", function, (*gone, span))]):
                gone.append(span)
                start, rest = text.rfind("\n", 0, let.start) + 1, _REST_OF_LINE.match(text, let.end)
                is_alone = rest and rest[1] and not text[start : let.start].strip()
                yield Splice(start, rest.end(1), "") if rest and is_alone else Splice(*span, "")


def _refuse_as_helper(lemma: Function, home: Source, original: Source) -> gate.Refusal | None:
    try:
        check_lemma(lemma, replace(vocabulary(original), in_use=frozenset()))
    except Violation as objection:
        return gate.Refusal(home.line(objection.offset), objection.reason)
    return None


def _may_go(source: Source, blocks: Sequence[ProofBlock]) -> bool:
    holed = with_holes(source, [replace(block, with_contract=False) for block in blocks])
    return not gate.check_removal(source, Source(holed), (s for block in blocks for s in block.spans))


def _edits(source: Source, block: ProofBlock) -> Iterator[Splice]:
    text, function, marker = source.text, block.function, MARKERS[block.kind]

    def new_line(offset: int) -> str:
        return source.newline + source.indent(offset)

    if block.kind == "lemma":
        yield Splice(function.start, function.start, marker + new_line(function.start))
        if block.with_contract:
            yield Splice(_signature(function)[-1].end, function.end, "")
        else:
            yield Splice(*block.spans[0], new_line(function.start))
        return
    for start, end in block.spans:
        # A comment after the last step would give it away.
        rest = _REST_OF_LINE.match(text, end)
        assert rest is not None
        yield Splice(start, rest.end(), marker + ("" if rest[1] else new_line(start)))


def _signature(lemma: Function) -> list[Token]:
    """The tokens from `fn` up to the contract or the body."""
    end = lemma.clauses[0].start if lemma.clauses else lemma.nodes[-1].start
    first = next(node for node in lemma.nodes if node.text == "fn").start
    return [token for token in leaves(lemma.nodes) if first <= token.start < end]


def _contract(source: Source, lemma: Function) -> str:
    return source.text[_signature(lemma)[-1].end : lemma.nodes[-1].start]


def _bare_lemmas(text: str, reference: str) -> Iterator[tuple[str, int]]:
    """The name of each marked lemma that has only its signature, and where that ends."""
    marks = [mark.end() for mark in re.finditer(MARKERS["lemma"], text)]
    if not marks:
        return
    tokens = tokenize(text)
    words = [token.text for token in tokens]
    signatures = {f.name: [token.text for token in _signature(f)] for f in Source(reference).functions}
    for mark in marks:
        first = next((n for n, token in enumerate(tokens) if token.start > mark and token.text == "fn"), None)
        if first is not None and (signature := signatures.get("".join(words[first + 1 : first + 2]))):
            end = first + len(signature)
            if words[first:end] == signature and not {"{", *CLAUSE_KEYWORDS} & set(words[end : end + 1]):
                yield signature[1], tokens[end - 1].end
