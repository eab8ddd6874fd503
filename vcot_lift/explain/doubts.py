"""Where cutting a hint from the queries may differ from cutting it from the source, Verus must be asked."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

from vcot_lift.explain.library import Library
from vcot_lift.explain.proofs import Ground, Proof
from vcot_lift.verus.syntax import walk
from vcot_lift.verus.syntax.lexer import Token, leaves

# What does more than state a fact: a macro, another prover, evaluation, or a jump.
_UNUSUAL = re.compile(r"\w! ?[(\[{]|\bby ?\(|\b(?:return|break|continue|reveal\w*|broadcast|admit)\b")
_LET = re.compile(r"\blet (?=((?:[^=;:]|::)+?)(?: : [^=;]*\b_\b[^=;]*)?(?: = ([^;]*))? ;)")
_FOR = re.compile(r"\bfor (?=([^;{]+?) in (?:\w+ : )?(.+?) (?:invariant\w*|decreases|ensures|\{))")
_ARGUMENTS = re.compile(r"(?<=[\w>@)\]]) [(\[] [^()\[\]]+ [)\]]")
# A value whose type may be settled only by its uses.
_OPEN_TYPE = re.compile(
    r"\b\d[\d_.]*(?![\w.])|\b0[xob][\da-fA-F_]+\b|\b(?:None|Ok|Err)\b|\[ \]|\||(?<!> ):: \w+ (?!::)"
    r"|(?<!\. )\b\w+ \( \)|\. (?:into|try_into|collect|parse|sum|product|as_ref|borrow)\b"
)


class Doubts:
    """About the hints of one proof."""

    def __init__(self, proof: Proof, library: Library) -> None:
        self._proof, self._library = proof, library
        self._tokens = list(leaves(proof.function.nodes)) if proof.function else []

    def is_exact(self, hint: Ground) -> bool:
        """Whether the hint does nothing but add its own statements to the queries."""
        return not (
            self.is_opaque(hint)
            or _UNUSUAL.search(self._library.text(hint.at))
            or self._is_recursive(hint)
            or self._may_settle_type(hint)
            or self.keeps_axioms(hint)
        )

    def is_opaque(self, hint: Ground) -> bool:
        """Whether the queries without it are not known, so that Z3 cannot say which hints can go with it."""
        clauses = hint.hint.statement.clauses if hint.hint else []
        return (
            not (self._proof.traced and hint.traced)
            or self.changes_state(hint)
            # Verus encodes a loop by the kinds of clause that it has.
            or any(hint.hint and c.expressions == [hint.hint.span] for c in clauses)
            # What such a query knows about types depends on which variables it names.
            or any(goal.problem.query.log.prover for outer in [*hint.lineage][1:] for goal in outer.goals)
        )

    def changes_state(self, hint: Ground) -> bool:
        called = map(self._library.declared.get, self._paths(hint))
        return any(declared and declared.changes_state for declared in called)

    def keeps_axioms(self, hint: Ground) -> bool:
        """Whether it alone names some function or type. Verus drops the axioms that a module cannot reach."""
        own = self._proof.declared
        if own is None:
            return True
        others = [d for d in self._library.own if d.module == own.module and d is not own]
        alone = self._paths(hint) - {
            m.path for m in self._proof.mentions if not hint.at.holds(m.at.file, *m.at.start)
        }
        return any(own.is_pruned_alone or not any(d.names(path) for d in others) for path in alone)

    def is_inactive(self, hint: Ground) -> bool:
        """Whether a `cfg` may have hidden it from Verus."""
        grounds = (ground for problem in self._proof.problems for ground in problem.grounds.values())
        return self.is_configurable and not any(ground.goes_with([hint]) for ground in grounds)

    @cached_property
    def is_configurable(self) -> bool:
        """Whether the body has parts that other settings turn on or off."""
        braces = self._proof.function.braces if self._proof.function else None
        return any(token.text in ("cfg", "cfg_attr") for token in leaves(braces.children if braces else ()))

    def _paths(self, hint: Ground) -> set[str]:
        return {m.path for m in self._proof.mentions if hint.at.holds(m.at.file, *m.at.start)}

    def _is_recursive(self, hint: Ground) -> bool:
        """A call may be what puts functions on a cycle, whose members Verus encodes differently."""
        clauses = self._proof.function.clauses if self._proof.function else []
        return any(c.keyword == "decreases" for c in clauses) and any(
            goal.is_termination and goal.ground and goal.ground.goes_with([hint])
            for goal in self._proof.goals
        )

    def _may_settle_type(self, hint: Ground) -> bool:
        start, end = hint.hint.span if hint.hint else (0, 0)
        return any(start <= token.start < end and token.text in self._open_types for token in self._tokens)

    @cached_property
    def _open_types(self) -> set[str]:
        """The variables whose types neither a `let` nor a loop's bound plainly settles."""
        text, names = _spaced(self._tokens), set[str]()
        generic = {f.name for f in self._library.source(self._proof.at.file).functions if f.generics}
        for found in sorted([*_LET.finditer(text), *_FOR.finditer(text)], key=re.Match.start):
            pattern, value = found.groups("")
            if found.re is _FOR and re.search(r"(?<!: )\b[a-z]", value):
                value = re.sub(r"\b\d+ \.\.", "", value)  # the other bound settles it
            outline = value if re.search(r"\b[A-Z]\w* \(", value) else _ARGUMENTS.sub(" (..)", value)
            if not value or _OPEN_TYPE.search(outline) or (names | generic) & set(value.split()):
                bound = set(re.findall(r"\b[a-z_]\w*", pattern)) - {"mut", "ghost", "tracked", "ref"}
                names |= bound - set(self._counters(names))
        return names

    def _counters(self, unsettled: set[str]) -> Iterator[str]:
        """Each `i` of a `while i < bound`, if only one `let` declares an `i`."""
        body, text = self._proof.function.body if self._proof.function else None, _spaced(self._tokens)
        for statement in walk(body) if body else ():
            match [node.text for node in statement.nodes[:4]]:
                case ["while", name, "<" | "<=" | "!=", bound] if bound.isidentifier():
                    declared = re.findall(rf"\blet (?:mut )?({re.escape(name)}|{bound}) (?:= \d|;)", text)
                    if declared == [name] and bound not in unsettled:
                        yield name


def _spaced(tokens: list[Token]) -> str:
    return " ".join('""' if token.kind in ("string", "char") else token.text for token in tokens)
