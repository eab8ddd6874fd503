"""Verus source as tokens, and as a tree of matched brackets.

Tokens carry their offsets, so whatever lies between two of them is white space and comments.
The gate trusts this module to end every comment and literal exactly where rustc does.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import ClassVar, Literal, cast

from vcot_lift.errors import BadInput

MAX_NESTING = 100
"""How deep brackets and expressions may nest. Readers of the tree recurse on depth, and only on depth."""

TokenKind = Literal["name", "number", "string", "char", "lifetime", "punct", "open", "close"]

_SPACE = r"\t-\r \x85\u200e\u200f\u2028\u2029"
_LETTER = rf"[^\x00-\x2f\x3a-\x40\x5b-\x5e\x60\x7b-\x7f{_SPACE}]"
_WORD = rf"(?![0-9]){_LETTER}++"
_SUFFIX = rf"(?:{_WORD})?"
_OPERATORS = (
    "<==> =~~= !~~= ==> <== === !== =~= !~= &&& ||| <<= >>= ... ..= "
    ":: -> => == != <= >= && || << >> += -= *= /= %= ^= &= |= .."
)
_TOKEN = re.compile(
    rf"""(?:[{_SPACE}]++|//[^\n]*+)*+(?:
      (?P<open>[(\[{{]) | (?P<close>[)\]}}])
    | (?P<string>[bc]?"(?:[^"\\]++|\\.)*+"{_SUFFIX} | [bc]?r(?P<fence>\#*+)".*?"(?P=fence){_SUFFIX})
    | (?P<unterminated>[bc]?(?:r\#*+)?")
    | (?P<char>b?'(?:[^\\\n]|\\.[^'\n]*+)'{_SUFFIX})
    | (?P<name>(?:r\#)?{_WORD})
    | (?P<number>(?:0[xob]|[0-9][0-9_]*+(?:\.[0-9][0-9_]*+)?(?:[eE][+-][0-9])?){_LETTER}*+)
    | (?P<lifetime>'(?:r\#)?{_WORD})
    | (?P<comment>/\*)
    | (?P<punct>{"|".join(map(re.escape, _OPERATORS.split()))}|[-+*/%^!&|=<>@.,;:\#$?~])
    | (?P<stray>.) | (?P<end>\Z))""",
    re.VERBOSE | re.DOTALL,
)
_PREAMBLE = re.compile(r"\ufeff?(?:#! */(?![/*])[^\n]*)?")
_COMMENT_EDGE = re.compile(r"/\*|\*/")
_TRIVIA = re.compile(r"//[^\n]*|/\*")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


@dataclass(slots=True)
class Token:
    kind: TokenKind
    text: str
    start: int
    end: int


@dataclass(slots=True)
class Group:
    """A pair of brackets, which its span includes. `text` is the opening one, so any node has a text."""

    kind: ClassVar[Literal["group"]] = "group"
    text: str
    children: list["Node"]
    start: int
    end: int

    @property
    def open(self) -> str:
        return self.text


Node = Token | Group


def tokenize(text: str) -> list[Token]:
    """The tokens of `text`, without white space and comments (doc comments included)."""
    tokens = []
    preamble = _PREAMBLE.match(text)
    position = preamble.end() if preamble else 0
    while (found := _TOKEN.match(text, position)) and (kind := found.lastgroup or "end") != "end":
        start, position = found.span(kind)
        if kind == "comment":
            position = _comment_end(text, start)
        elif kind == "unterminated":
            raise SyntaxFault(text, start, "this string never ends")
        elif kind == "stray":
            raise SyntaxFault(text, start, f"{text[start]!r} cannot start a token")
        else:
            tokens.append(Token(cast(TokenKind, kind), text[start:position], start, position))
    return tokens


def token_tree(text: str) -> list[Node]:
    """The top-level tokens and groups of `text`."""
    top: list[Node] = []
    siblings = top
    unclosed: list[Group] = []
    for token in tokenize(text):
        if token.kind == "open":
            if len(unclosed) == MAX_NESTING:
                raise SyntaxFault(text, token.start, f"brackets nest more than {MAX_NESTING} deep")
            group = Group(token.text, [], token.start, token.end)
            siblings.append(group)
            unclosed.append(group)
            siblings = group.children
        elif token.kind == "close":
            if not unclosed or _CLOSERS[unclosed[-1].text] != token.text:
                raise SyntaxFault(text, token.start, f"this `{token.text}` matches no opening bracket")
            unclosed.pop().end = token.end
            siblings = unclosed[-1].children if unclosed else top
        else:
            siblings.append(token)
    if unclosed:
        raise SyntaxFault(text, unclosed[-1].start, f"this `{unclosed[-1].text}` is never closed")
    return top


def leaves(nodes: Iterable[Node]) -> Iterator[Token]:
    """The tokens under `nodes` in source order, brackets included."""
    for node in nodes:
        if isinstance(node, Group):
            yield Token("open", node.text, node.start, node.start + 1)
            yield from leaves(node.children)
            yield Token("close", _CLOSERS[node.text], node.end - 1, node.end)
        else:
            yield node


def comments(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The spans of the comments in `text[start:end]`, which must lie between two tokens."""
    while found := _TRIVIA.search(text, start, end):
        start = _comment_end(text, found.start()) if found[0] == "/*" else found.end()
        yield found.start(), start


class SyntaxFault(BadInput):
    """Text that cannot be Verus source."""

    def __init__(self, text: str, offset: int, reason: str) -> None:
        self.line = text.count("\n", 0, offset) + 1
        self.reason = reason
        super().__init__(f"line {self.line}: {reason}")


def _comment_end(text: str, start: int) -> int:
    depth = 0
    for edge in _COMMENT_EDGE.finditer(text, start):
        depth += 1 if edge[0] == "/*" else -1
        if depth == 0:
            return edge.end()
    raise SyntaxFault(text, start, "this comment never ends")
