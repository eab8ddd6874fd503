"""Lining up one function's body with the original's, statement by statement."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from vcot_lift.verus.gate.refusal import Violation, changed, require_same
from vcot_lift.verus.gate.steps import (
    bound_names,
    check_justification,
    check_step,
    is_terminated,
    without_semicolon,
)
from vcot_lift.verus.gate.words import Vocabulary, canonical, names_in
from vcot_lift.verus.syntax import Block, Function, SpecClause, Statement
from vcot_lift.verus.syntax.cursor import Cursor
from vcot_lift.verus.syntax.lexer import Group, Node, Token, leaves, tokenize
from vcot_lift.verus.syntax.statements import Reader

_INVARIANTS = ("invariant", "invariant_except_break", "ensures")
_REDEFINED_MACRO = re.compile(r"(macro_rules\s*!|\bas)\s*proof(_decl)?\b")
_VALUELESS = ("assert", "assert_forall", "assume", "proof", "return", "break", "continue")


@dataclass(frozen=True)
class _Nested:
    """A block inside a statement, with the clauses before it. `assert .. requires ..;` has only clauses."""

    start: int
    clauses: list[tuple[SpecClause, Sequence[Node]]]
    block: Block | None

    @property
    def text(self) -> str:
        return self.clauses[0][0].keyword if self.clauses else "{"


@dataclass(frozen=True)
class Comparison:
    """One function of the original, against the candidate's text."""

    original_text: str
    candidate_text: str
    function: Function
    words: Vocabulary
    owned: frozenset[str]
    """The variables that hold the author's values, which no step may assign to."""

    def blocks(self, old: Block, new: Block) -> None:
        """Object unless `new` is `old` with steps between its statements and inside them."""
        if old.kind != new.kind or (old.braced and not new.braced):
            raise Violation(new.start, "the original's braces have moved")
        require_same(old.attributes, new.attributes, new.start)
        last_use = self._last_uses(old)
        matched = 0
        nearest: tuple[int, Violation] | None = None
        for index, statement in enumerate(new.statements):
            if index and not is_terminated(new.statements[index - 1]):
                raise Violation(statement.start, "the statement before this one does not end")
            if matched < len(old.statements):
                try:
                    if self._kept(old.statements[matched], statement, index):
                        return
                    matched, nearest = matched + 1, None
                    continue
                except Violation as miss:
                    if nearest is None or miss.offset - statement.start > nearest[0]:
                        nearest = (miss.offset - statement.start, miss)
            try:
                self._added(statement, last_use, matched)
            except Violation:
                # Blame the addition if the original's statement is still to come, and else its nearest miss.
                if nearest and not self._comes_later(old.statements[matched], new, index):
                    raise nearest[1] from None
                raise
        if matched < len(old.statements):
            missing = old.statements[matched]
            first_line = self.original_text[missing.start : missing.end].splitlines()[0]
            raise nearest[1] if nearest else changed(new.end - 1, first_line, None)

    def _comes_later(self, old: Statement, block: Block, index: int) -> bool:
        for later in range(index + 1, len(block.statements)):
            try:
                self._kept(old, block.statements[later], later)
            except Violation:
                continue
            return True
        return False

    def _last_uses(self, block: Block) -> dict[str, int]:
        """The index of the last statement to use each name. Parameters are in use to the end."""
        uses = {name: i for i, statement in enumerate(block.statements) for name in names_in(statement.nodes)}
        return uses | {canonical(each.name): len(block.statements) for each in self.function.parameters}

    def _added(self, statement: Statement, last_use: Mapping[str, int], position: int) -> None:
        for step in [statement] if self.function.in_verus_macro else self._in_proof_macro(statement):
            check_step(step, self.words, self.owned)
            for name in bound_names(step):
                if last_use.get(canonical(name.text), -1) >= position:
                    raise Violation(name.start, f"this `let` shadows `{name.text}`, which is in use")

    def _in_proof_macro(self, statement: Statement) -> list[Statement]:
        """Outside `verus!` a step is plain Rust, unless it stands in one of Verus's two macros."""
        match statement.nodes:
            case [Token(text="proof" | "proof_decl" as name), Token(text="!"), Group(text="{") as braces]:
                if not _REDEFINED_MACRO.search(self.original_text):
                    return Reader(self.candidate_text).body(braces, ghost=name == "proof").statements
        raise Violation(
            statement.start, "under `#[verus_spec]` a step goes in `proof! { }` or `proof_decl! { }`"
        )

    def _kept(self, old: Statement, new: Statement, index: int) -> bool:
        """Object unless `new` is `old` with proof added. True if that accounts for the rest of the block."""
        if old.is_tail and new.kind == "let" and old.kind != "let":
            self._named_tail(old, new, new.block.statements[index + 1 :])
            return True
        if self.original_text[old.start : old.end] != self.candidate_text[new.start : new.end]:
            nodes = without_semicolon(new)
            if old.kind == new.kind == "assert" and len(without_semicolon(old)) == 2 < len(nodes):
                require_same(without_semicolon(old), nodes[:2], new.end)
                check_justification(nodes[2:], self.words, self.owned)
                return False
            self._statements(old, new, nodes)
        had_semicolon, has_semicolon = old.nodes[-1].text == ";", new.nodes[-1].text == ";"
        if had_semicolon and not has_semicolon:
            raise changed(new.end - 1, ";", None)
        if old.is_tail and has_semicolon and not (old.kind in _VALUELESS or self._has_fixed_type(old.block)):
            raise Violation(new.end - 1, "this `;` could discard the block's value; name the value instead")
        return False

    def _named_tail(self, old: Statement, new: Statement, rest: Sequence[Statement]) -> None:
        """`let r = TAIL; STEPS r`."""
        at = Cursor(without_semicolon(new))
        at.skip_types_to({"="})
        head, value = at.since(0), at.nodes[at.index + 1 :]
        texts = [node.text for node in head]
        if len(head) < 2 or texts[0] != "let" or texts[2:3] not in ([], [":"]) or old.nodes[0].text == "#":
            raise changed(new.start, old.nodes[0].text, texts[0])
        self._statements(old, new, value)
        name = head[1]
        if name.kind != "name" or not rest or [node.text for node in rest[-1].nodes] != [name.text]:
            raise Violation(new.block.end - 1, f"the block must end with its value, `{name.text}`")
        if annotation := head[3:]:
            # Any other type could steer inference or coercion in the author's code.
            if not self._is_result(old.block):
                raise Violation(name.start, "only the function's result may be named with a type")
            require_same(tokenize(self.function.return_type or "()"), annotation, name.end)
        after = replace(self, owned=self.owned | {canonical(name.text)})
        for statement in rest[:-1]:
            after._added(statement, {canonical(name.text): 0}, 0)

    def _statements(self, old: Statement, new: Statement, nodes: Sequence[Node]) -> None:
        """Compare `old` with `nodes`, which are all of `new` or its initialiser."""
        pieces = list(_pieces(new, nodes))
        index = 0
        for piece in _pieces(old, without_semicolon(old)):
            other = pieces[index] if index < len(pieces) else None
            index += 1
            if isinstance(piece, _Nested) and isinstance(other, _Nested):
                self._nested(piece, other)
                match pieces[index : index + 2]:
                    case [Token(text="else"), _Nested(clauses=[], block=Block() as added)] if (
                        piece.block and piece.block.end in old.open_elses
                    ):
                        self.blocks(replace(added, statements=[], attributes=()), added)
                        index += 2
            elif not (isinstance(piece, Token) and isinstance(other, Token) and piece.text == other.text):
                raise changed(
                    other.start if other else new.end - 1, piece.text, other.text if other else None
                )
        if index < len(pieces):
            raise changed(pieces[index].start, None, pieces[index].text)

    def _nested(self, old: _Nested, new: _Nested) -> None:
        if old.block and old.block.kind == "loop":
            self._invariants(old, new)
        else:
            before, after = ([n for _, nodes in side.clauses for n in nodes] for side in (old, new))
            require_same(before, after, new.start)
        if old.block and new.block:
            self.blocks(old.block, new.block)
        elif old.block or new.block:
            raise Violation(new.start, "the original's braces have moved")

    def _invariants(self, old: _Nested, new: _Nested) -> None:
        awaited = [(clause.keyword, _texts(nodes)) for clause, nodes in _conditions(old)][::-1]
        may_add = (
            _INVARIANTS
            if any(keyword == "decreases" for keyword, _ in awaited)
            else (*_INVARIANTS, "decreases")
        )
        for clause, nodes in _conditions(new):
            if awaited and awaited[-1] == (clause.keyword, _texts(nodes)):
                awaited.pop()
            elif clause.keyword in may_add:
                self.words.check(nodes, self.owned)
            elif not awaited or awaited[-1][0] == clause.keyword:
                raise Violation(nodes[0].start, f"the loop's `{clause.keyword}` has changed")
            else:
                break
        if awaited:
            keyword, texts = awaited[-1]
            raise changed(new.start, " ".join([keyword, *texts]), None)

    def _is_result(self, block: Block) -> bool:
        while block.gives_value and block.parent and block.parent.is_tail:
            block = block.parent.block
        return block.parent is None and self._has_fixed_type(block)

    def _has_fixed_type(self, block: Block) -> bool:
        """Whether rustc would notice the loss of the block's value, or nothing uses it."""
        while block.gives_value and block.parent:
            if not block.parent.is_tail:
                return True
            block = block.parent.block
        if block.parent is None:
            return all(token.text != "impl" for token in tokenize(self.function.return_type or ""))
        return block.kind in ("loop", "by")


def _pieces(statement: Statement, nodes: Sequence[Node]) -> Iterator[Token | _Nested]:
    """The tokens of `nodes`, with each of the statement's blocks, and the clauses before it, as one piece."""
    blocks = {block.start: block for block in statement.blocks}
    clauses = {clause.start: clause for clause in statement.clauses}

    def among(siblings: Sequence[Node]) -> Iterator[Token | _Nested]:
        at = Cursor(siblings)
        while at:
            node = at.nodes[at.index]
            found = []
            while at and (clause := clauses.get(at.nodes[at.index].start)):
                found.append((clause, _until(at, clause.end)))
            block = blocks.get(at.nodes[at.index].start) if at else None
            if block or found:
                _until(at, block.end if block else 0)
                yield _Nested(node.start, found, block)
                continue
            at.skip()
            if isinstance(node, Group):
                opening, closing = leaves([replace(node, children=[])])
                yield from (opening, *among(node.children), closing)
            else:
                yield node

    return among(nodes)


def _conditions(nested: _Nested) -> Iterator[tuple[SpecClause, Sequence[Node]]]:
    for clause, nodes in nested.clauses:
        at = Cursor(nodes)
        for span in clause.expressions:
            _until(at, span.start)
            yield clause, _until(at, span.end)


def _until(at: Cursor, offset: int) -> Sequence[Node]:
    first = at.index
    while at and at.nodes[at.index].start < offset:
        at.skip()
    return at.since(first)


def _texts(nodes: Sequence[Node]) -> list[str]:
    return [token.text for token in leaves(nodes)]
