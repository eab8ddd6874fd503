"""Wrong implementations: a function's body with one small change."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from vcot_lift.edit.patch import Patch, Splice
from vcot_lift.spec.target import SpecTarget
from vcot_lift.verus.syntax import Block, Statement, walk
from vcot_lift.verus.syntax.lexer import Group, Node, SyntaxFault, token_tree
from vcot_lift.verus.syntax.statements import Reader

MAX_MUTANTS = 40

_SWAPS = {
    "<": ("<=", ">"), "<=": ("<", ">="), ">": (">=", "<"), ">=": (">", "<="), "==": ("!=",), "!=": ("==",),
    "+": ("-", "*"), "-": ("+",), "*": ("+",), "/": ("*", "%"), "%": ("/",), "+=": ("-=", "="), "-=": ("+=",),
    "&&": ("||",), "||": ("&&",), "^": ("|", "&"), "&": ("^",), "<<": (">>",), "*=": ("+=",),
}  # fmt: skip
_BEFORE_OPERAND = {"if", "while", "match", "return", "in", "mut", "break", "else", "move", "as"}
_GHOST_KINDS = {"assert", "assert_forall", "assume", "proof"}
_GHOST_OPENINGS = {
    ("broadcast", "use"),
    *((call, "(") for call in ("reveal", "reveal_with_fuel", "reveal_strlit", "hide")),
}


@dataclass(frozen=True)
class Implementation:
    """A body for the target's signature, with its braces."""

    description: str
    body: str


def read_body(text: str) -> Block:
    match token_tree(text):
        case [Group("{") as braces]:
            return Reader(text).body(braces, ghost=False)
    raise SyntaxFault(text, 0, "a body is one pair of braces")


def ghost_edits(body: Block) -> Iterator[Splice]:
    """Edits that remove the proof from a body."""
    for statement in walk(body):
        if statement.kind in _GHOST_KINDS or tuple(n.text for n in statement.nodes[:2]) in _GHOST_OPENINGS:
            yield Splice(statement.start, statement.end, "" if statement.block.braced else "{}")
        yield from (Splice(clause.start, clause.end, "") for clause in statement.clauses)


def without_proof(body: str) -> str:
    return Patch(body, ghost_edits(read_body(body))).text


def mutants(target: SpecTarget, random: Random) -> list[Implementation]:
    """Up to `MAX_MUTANTS` of them, in source order. A few may not compile."""
    body, offset = target.body, target.function.braces.start if target.function.braces else 0
    block = read_body(body)
    proof = list(ghost_edits(block))
    ghost = [edit[:2] for edit in proof] + [(s.start, s.end) for s in walk(block) if _declares_ghost(s)]
    changes = [
        *_token_changes(token_tree(body)),
        *(c for s in walk(block) for c in _statement_changes(body, s)),
    ]
    changes = [change for change in changes if not any(start <= change[0] < end for start, end in ghost)]
    programs = []
    for splice in sorted(random.sample(changes, min(len(changes), MAX_MUTANTS))):
        start, end, new, _ = splice
        old, line = " ".join(body[start:end].split()), target.source.line(offset + start)
        column = offset + start - target.source.offset(line, 1) + 1
        change = f"`{old}` becomes `{' '.join(new.split())}`" if new else f"`{old}` is removed"
        programs.append(Implementation(f"{line}:{column}: {change}", Patch(body, [*proof, splice]).text))
    return programs


def _declares_ghost(statement: Statement) -> bool:
    return statement.kind == "let" and statement.nodes[1].text in ("ghost", "tracked")


def _token_changes(nodes: Sequence[Node]) -> Iterator[Splice]:
    open_generics = 0
    for index, node in enumerate(nodes):
        before = nodes[index - 1] if index else None
        previous, following = before.text if before else "", [n.text for n in nodes[index + 1 : index + 2]]
        replacements: Sequence[str] = ()
        if isinstance(node, Group):
            yield from _token_changes(node.children) if previous != "#" else ()
        elif node.text == "<" and (previous == "::" or _is_type_name(previous)):
            open_generics += 1
        elif open_generics and node.text in (">", ">>"):
            open_generics = max(0, open_generics - len(node.text))
        elif node.text in ("true", "false"):
            replacements = ["false" if node.text == "true" else "true"]
        elif node.text.isdecimal() and previous != "." and following != ["=>"]:
            replacements = [str(n) for n in (int(node.text) + 1, int(node.text) - 1) if n >= 0]
        elif before and before.kind != "punct" and previous not in _BEFORE_OPERAND | {"{"}:
            replacements = _SWAPS.get(node.text, ())
        yield from (Splice(node.start, node.end, new) for new in replacements)


def _is_type_name(name: str) -> bool:
    return name[:1].isupper() and not name.isupper()


def _statement_changes(body: str, statement: Statement) -> Iterator[Splice]:
    nodes = statement.nodes
    if statement.kind in ("expression", "break", "continue") and nodes[-1].text == ";":
        yield Splice(statement.start, statement.end, "")
    if statement.kind == "if" and nodes[1].text != "let":
        branch = next(block for block in statement.blocks if block.kind == "branch")
        condition = body[nodes[1].start : branch.start].rstrip()
        for new in (f"!({condition})", "true", "false"):
            yield Splice(nodes[1].start, nodes[1].start + len(condition), new)
