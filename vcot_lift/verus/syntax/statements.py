"""Reading blocks, statements and clauses.

Expressions are stepped over, never built: all that matters is where one ends and which statement
blocks it holds. The reader accepts any token tree, and leaves the judging of syntax to Verus.
"""

import re
from typing import cast

from vcot_lift.verus.syntax.blocks import Block, BlockKind, Span, SpecClause, Statement, StatementKind
from vcot_lift.verus.syntax.cursor import Cursor
from vcot_lift.verus.syntax.lexer import MAX_NESTING, Group, Node, SyntaxFault

CLAUSE_KEYWORDS = frozenset({
    "requires", "recommends", "ensures", "default_ensures", "returns", "decreases", "when", "via",
    "opens_invariants", "no_unwind", "invariant", "invariant_except_break", "invariant_ensures",
})  # fmt: skip
BLOCK_LIKE = frozenset({"if", "match", "loop", "proof", "block", "macro", "assert", "assert_forall"})
"""The kinds of statement that need no `;` after closing braces."""
QUANTIFIERS = frozenset({"forall", "exists", "choose"})
_ITEM_KEYWORDS = frozenset({
    "fn", "struct", "enum", "union", "trait", "impl", "mod", "use", "type", "const", "static",
    "extern", "group", "global", "assume_specification", "macro_rules",
})  # fmt: skip
_MODIFIERS = frozenset({
    "pub", "open", "closed", "uninterp", "spec", "proof", "exec", "axiom", "broadcast",
    "tracked", "ghost", "default", "unsafe", "async", "const", "extern",
})  # fmt: skip
_KINDS: dict[str, StatementKind] = {
    "let": "let", "if": "if", "match": "match", "while": "loop", "for": "loop", "loop": "loop",
    "return": "return", "break": "break", "continue": "continue", "{": "block", ";": "empty",
}  # fmt: skip
_PREFIXES = frozenset({"!", "-", "*", "&", "&&", "&&&", "|||", "mut", "move", "..", "..="})
_EXPRESSION_ENDS = frozenset({"", ",", ";", "=>"})
_CONTINUATIONS = frozenset({".", "?", "->"})
_PROVING_MACRO = re.compile(r"calc|assert_\w+s_equal|assert_by_contradiction")
_HEADER_ENDS = CLAUSE_KEYWORDS | {";", "{", "="}


def item_keyword(at: Cursor) -> int | None:
    """How far ahead, past any modifiers, the keyword of an item is. None if no item starts here."""
    ahead = 0
    while at.peek(ahead) in _MODIFIERS:
        word = at.peek(ahead)
        after = ahead + 1
        restricted = word in ("pub", "open", "spec") and at.peek(after) == "("
        after += restricted or (word == "extern" and at.kind(after) == "string")
        if word in _ITEM_KEYWORDS and at.peek(after) not in ("fn", "unsafe", "async", "extern", "exec"):
            break
        ahead = after
    word = at.peek(ahead)
    if word in ("union", "group", "global") and at.kind(ahead + 1) != "name":
        return None
    return ahead if word in _ITEM_KEYWORDS and (word, at.peek(ahead + 1)) != ("const", "{") else None


class Reader:
    """Reads the statements of one text.

    Its methods take the `owner` of whatever blocks they find. The owner is None inside a
    specification, where braces hold an expression and no statement may be inserted.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        self._depth = 0

    def body(self, braces: Group, *, ghost: bool, spec: bool = False) -> Block:
        block = Block(braces.start, braces.end, True, "function", ghost, None)
        self._statements(braces, block, spec)
        return block

    def item(self, at: Cursor, keyword: int) -> list[SpecClause]:
        """Step over the item whose keyword is that far ahead, and return its clauses."""
        at.skip(keyword)
        word = at.take().text
        if word == "macro_rules":
            at.skip(3)
            at.accept(";")
            return []
        if at.kind() == "name":
            at.skip()  # A function may be called `invariant`.
        at.skip_types_to({";"} if word == "use" else _HEADER_ENDS)
        if at.peek() == "{" and [node.text for node in at.nodes[at.index - 2 : at.index]] == [
            "atomically",
            "(",
        ]:
            at.skip()  # These braces hold a specification.
            at.accept(",")
        clauses = self.clauses(at, of_item=True)
        if not at.accept("{"):
            at.skip_to({";"})
            at.skip()
        return clauses

    def clauses(self, at: Cursor, *, of_item: bool = False) -> list[SpecClause]:
        clauses = []
        while at.peek() in CLAUSE_KEYWORDS:
            keyword = at.take()
            expressions = []
            while at.peek() not in CLAUSE_KEYWORDS and at.peek() not in _EXPRESSION_ENDS:
                if at.peek() == "{" and not (of_item and at.peek(1) == ","):
                    break  # These braces are the body.
                first = at.index
                self.expression(at, None, before_block=True)
                expressions.append(Span(at.nodes[first].start, at.end))
                if not at.accept(","):
                    break
            clauses.append(SpecClause(keyword.text, keyword.start, at.end, expressions))
        return clauses

    def expression(self, at: Cursor, owner: Statement | None, *, before_block: bool = False) -> None:
        """Step over an expression. Before a block, as after `if`, a path and braces are no struct literal."""
        self._depth += 1
        if self._depth > MAX_NESTING and at:
            reason = f"expressions nest more than {MAX_NESTING} deep"
            raise SyntaxFault(self._text, at.nodes[at.index].start, reason)
        while at.peek() not in _EXPRESSION_ENDS:
            at.skip_attributes()
            if at.peek() in QUANTIFIERS and at.peek(1) == "|":
                at.skip(2)
                at.skip_to({"|"})
                at.skip()
                owner = None
            elif at.accept("let"):
                at.skip_to({"="})
                at.skip()
            elif at.accept("return", "break", *_PREFIXES):
                if at.nodes[at.index - 1].text == ".." and before_block and at.peek() == "{":
                    break
            else:
                self._operand(at, owner, before_block)
                if not self._operator(at, owner, before_block):
                    break
        self._depth -= 1

    def _statements(self, braces: Group, block: Block, spec: bool = False) -> None:
        at = Cursor(braces.children)
        while (at.peek(), at.peek(1), at.peek(2)) == ("#", "!", "["):
            at.skip(3)
        block.attributes = at.since(0)
        while at:
            statement = self._statement(at, block, spec)
            statement.is_tail = not at and statement.nodes[-1].text != ";" and statement.kind != "item"

    def _statement(self, at: Cursor, block: Block, spec: bool = False) -> Statement:
        first = at.index
        at.skip_attributes()
        keyword = item_keyword(at)
        start = at.nodes[first].start
        statement = Statement(start, start, _kind(at) if keyword is None else "item", block)
        owner = None if spec else statement
        if keyword is not None:
            self.item(at, keyword)
        elif statement.kind == "let":
            self._let(at, owner)
        elif statement.kind in BLOCK_LIKE:
            outcomes = self._operand(at, owner, False)
            ended = at.nodes[at.index - 1].text == "{" and at.peek() not in _CONTINUATIONS
            if ended or at.peek() in _EXPRESSION_ENDS:
                for outcome in outcomes:
                    outcome.gives_value = True
            else:
                statement.kind = "expression"
                if self._operator(at, owner, False):
                    self.expression(at, owner)
        else:
            self.expression(at, owner)
        if (block.braced and keyword is None and at.peek() == ";") or at.index == first:
            at.skip()
        return _close(statement, at, first)

    def _let(self, at: Cursor, owner: Statement | None) -> None:
        at.skip()
        if at.peek() == "ghost" and at.peek(1) not in ("=", ":", ";"):
            owner = None
        at.skip_types_to({"=", ";"})
        if at.peek().endswith("="):
            at.skip()
            self.expression(at, owner)
            if at.accept("else"):
                self._block(at, owner, "branch")

    def _operand(self, at: Cursor, owner: Statement | None, before_block: bool) -> list[Block]:
        """Step over an operand, and return the blocks that give it its value."""
        if at.kind() == "lifetime":
            at.skip()
            if not at.accept(":"):
                return []
        word, following = at.peek(), at.peek(1)
        if word == "if":
            return self._if(at, owner)
        if word == "match":
            return self._match(at, owner)
        if (word, following) == ("proof", "{") and not before_block:
            at.skip()
            return self._block(at, owner, "proof")
        if word == "{" or (word in ("unsafe", "const", "async") and following == "{"):
            at.skip(word != "{")
            return self._block(at, owner, "plain")
        if word in ("while", "for", "loop"):
            self._loop(at, owner)
        elif word == "assert" and following in ("(", "forall"):
            self._assert(at, owner)
        elif word in ("|", "||"):
            self._closure(at, owner, before_block)
        elif word == "Ghost" and following == "(":
            at.skip(2)
        elif at.kind() == "name" or word in ("::", "<", "<<"):
            at.skip_path()
            if at.peek() == "!" and at.kind(1) == "group":
                if owner and owner.block.ghost and _PROVING_MACRO.fullmatch(at.nodes[at.index - 1].text):
                    self._proofs_in(Cursor(cast(Group, at.nodes[at.index + 1]).children), owner)
                at.skip(2)
            elif at.peek() == "{" and not before_block:
                self._arguments(at, owner)
        elif word in ("(", "["):
            self._arguments(at, owner)
        elif word not in _EXPRESSION_ENDS:
            at.skip()
        return []

    def _proofs_in(self, at: Cursor, owner: Statement) -> None:
        """Each block of proof follows a line of a `calc!` and any relation, or `i =>`, or a last comma."""
        while at:
            before = at.take().text
            if before == ";" and (at.peek(), at.peek(1)) == ("(", "{"):
                at.skip()
            if before in (";", "=>") or (before == "," and not at.peek(1)):
                self._block(at, owner, "by")

    def _operator(self, at: Cursor, owner: Statement | None, before_block: bool) -> bool:
        """Step over suffixes and one infix operator. False if the expression ends instead."""
        while True:
            if at.peek() in ("(", "["):
                self._arguments(at, owner)
            elif at.accept(".", "->"):
                at.skip()
                if at.accept("::"):
                    at.skip_generics()
            elif at.accept("as"):
                at.skip_cast_type()
            elif at.accept("is"):
                at.skip_path()
            elif at.accept("matches"):
                at.skip_pattern()
            elif at.peek() == "!" and at.peek(1) in ("is", "has"):
                at.skip()
            elif not at.accept("@", "?"):
                break
        operator = at.peek()
        if operator in _EXPRESSION_ENDS or operator == "#" or (at.kind() != "punct" and operator != "has"):
            return False
        at.skip()
        return not (operator == ".." and before_block and at.peek() in CLAUSE_KEYWORDS | {"{"})

    def _arguments(self, at: Cursor, owner: Statement | None) -> None:
        inner = Cursor(cast(Group, at.take()).children)
        while owner and inner:
            self.expression(inner, owner)
            inner.skip()

    def _block(self, at: Cursor, owner: Statement | None, kind: BlockKind) -> list[Block]:
        if not at.accept("{") or owner is None:
            return []
        braces = cast(Group, at.nodes[at.index - 1])
        block = _open(owner, kind, braces, braced=True)
        self._statements(braces, block)
        return [block]

    def _if(self, at: Cursor, owner: Statement | None) -> list[Block]:
        outcomes = []
        while at.accept("if"):
            self.expression(at, owner, before_block=True)
            outcomes += self._block(at, owner, "branch")
            if not at.accept("else"):
                if owner:
                    owner.open_elses.append(at.end)
                return outcomes
        return outcomes + self._block(at, owner, "branch")

    def _match(self, at: Cursor, owner: Statement | None) -> list[Block]:
        at.skip()
        self.expression(at, owner, before_block=True)
        if at.peek() != "{":
            return []
        outcomes = []
        arms = Cursor(cast(Group, at.take()).children)
        while owner and arms:
            arms.skip_to({"=>"})
            arms.skip()
            if arms.peek() == "{" and arms.peek(1) not in _CONTINUATIONS:
                outcomes += self._block(arms, owner, "arm")
            elif arms:
                block = _open(owner, "arm", arms.nodes[arms.index], braced=False)
                self._statement(arms, block)
                outcomes.append(block)
        return outcomes

    def _loop(self, at: Cursor, owner: Statement | None) -> None:
        keyword = at.take().text
        if keyword == "for":
            at.skip_to({"in"})
            at.skip(3 if at.peek(2) == ":" else 1)
        if keyword != "loop":
            self.expression(at, owner, before_block=True)
        self._own_clauses(at, owner)
        self._block(at, owner, "loop")

    def _assert(self, at: Cursor, owner: Statement | None) -> None:
        at.skip()
        if not at.accept("("):
            self.expression(at, None)
            if at.accept("implies"):
                self.expression(at, None)
        if at.accept("by"):
            at.accept("(")
            self._own_clauses(at, owner)
            self._block(at, owner, "by")

    def _closure(self, at: Cursor, owner: Statement | None, before_block: bool) -> None:
        if at.take().text == "|":
            at.skip_to({"|"})
            at.skip()
        if owner and owner.block.ghost:
            owner = None  # A closure in ghost code is a spec function.
        typed = at.accept("->")
        if typed:
            at.skip_types_to(_HEADER_ENDS)
        if typed or at.peek() in CLAUSE_KEYWORDS or (at.peek() == "{" and at.kind(1) in ("", "name")):
            self._own_clauses(at, owner)
            self._block(at, owner, "closure")
        elif at.peek() == "{" and at.peek(1) in _EXPRESSION_ENDS:
            self._block(at, owner, "closure")
        elif owner and at.peek() not in _EXPRESSION_ENDS:
            first = at.index
            block = _open(owner, "closure", at.nodes[first], braced=False)
            statement = Statement(block.start, block.start, _kind(at), block)
            self.expression(at, statement, before_block=before_block)
            _close(statement, at, first)
        else:
            self.expression(at, None, before_block=before_block)

    def _own_clauses(self, at: Cursor, owner: Statement | None) -> None:
        clauses = self.clauses(at)
        if owner:
            owner.clauses += clauses


def _kind(at: Cursor) -> StatementKind:
    label = 2 if at.kind() == "lifetime" else 0
    word, following = at.peek(label), at.peek(label + 1)
    match word, following:
        case ("assert" | "assume", "(") | ("proof", "{"):
            return cast(StatementKind, word)
        case "assert", "forall":
            return "assert_forall"
        case "unsafe", "{":
            return "block"
    if word in _KINDS:
        return _KINDS[word]
    while at.kind(label) == "name" and at.peek(label + 1) == "::":
        label += 2
    is_macro = (at.kind(label), at.peek(label + 1), at.kind(label + 2)) == ("name", "!", "group")
    return "macro" if is_macro else "expression"


def _open(owner: Statement, kind: BlockKind, first: Node, *, braced: bool) -> Block:
    block = Block(first.start, first.end, braced, kind, owner.block.ghost or kind in ("proof", "by"), owner)
    owner.blocks.append(block)
    return block


def _close(statement: Statement, at: Cursor, first: int) -> Statement:
    statement.nodes = at.since(first)
    statement.end = at.end
    block = statement.block
    block.statements.append(statement)
    if not block.braced:
        block.end = statement.end
        statement.is_tail = True
    return statement
