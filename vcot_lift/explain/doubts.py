"""Where cutting a hint from the queries may differ from cutting it from the source, Verus must be asked."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

from vcot_lift.encoding.checks import Check
from vcot_lift.vc.callgraph import CallGraph
from vcot_lift.vc.origins import Origin, Provenance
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

    def __init__(self, proof: Provenance, graph: CallGraph) -> None:
        self._proof, self._graph, self._program = proof, graph, graph.program
        self._syntax = proof.function.syntax
        self._tokens = list(leaves(self._syntax.nodes)) if self._syntax else []

    def is_exact(self, hint: Origin) -> bool:
        """Whether the hint does nothing but add its own statements to the queries."""
        return not (
            self.is_opaque(hint)
            or _UNUSUAL.search(self._program.text(hint.at))
            or self._is_recursive(hint)
            or self._may_settle_type(hint)
            or self.keeps_axioms(hint)
        )

    def is_opaque(self, hint: Origin) -> bool:
        """Whether the queries without it are not known, so that Z3 cannot say which hints can go with it."""
        clauses = hint.hint.statement.clauses if hint.hint else []
        return (
            not self._proof.traced
            or hint in self._proof.untraced
            or self.changes_state(hint)
            # Verus encodes a loop by the kinds of clause that it has.
            or any(hint.hint and c.expressions == [hint.hint.span] for c in clauses)
            # What such a query knows about types depends on which variables it names.
            or any(o.query.log.backend for outer in [*hint.lineage][1:] for o in self._graph.checks(outer))
        )

    def changes_state(self, hint: Origin) -> bool:
        called = map(self._program.logs.functions.get, self._paths(hint))
        return any(declared and declared.changes_state for declared in called)

    def keeps_axioms(self, hint: Origin) -> bool:
        """Whether it alone names some function or type. Verus drops the axioms that a module cannot reach."""
        own = self._proof.declared
        if own is None:
            return True
        others = [d for d in self._graph.guarantors.own if d.module == own.module and d is not own]
        alone = self._paths(hint) - {m.path for m in self._proof.mentions if not hint.at.holds_start(m.at)}
        return any(own.is_pruned_alone or not any(d.names(path) for d in others) for path in alone)

    def is_inactive(self, hint: Origin) -> bool:
        """Whether a `cfg` may have hidden it from Verus."""
        origins = self._proof.origins.values()
        return self.is_configurable and not any(origin.goes_with([hint]) for origin in origins)

    @cached_property
    def is_configurable(self) -> bool:
        """Whether the body has parts that other settings turn on or off."""
        braces = self._syntax.braces if self._syntax else None
        return any(token.text in ("cfg", "cfg_attr") for token in leaves(braces.children if braces else ()))

    def _paths(self, hint: Origin) -> set[str]:
        return {m.path for m in self._proof.mentions if hint.at.holds_start(m.at)}

    def _is_recursive(self, hint: Origin) -> bool:
        """A call may be what puts functions on a cycle, whose members Verus encodes differently."""
        clauses, origins = self._syntax.clauses if self._syntax else [], self._proof.origins
        return any(c.keyword == "decreases" for c in clauses) and any(
            o.check is Check.TERMINATION and o in origins and origins[o].goes_with([hint])
            for o in self._proof.obligations
        )

    def _may_settle_type(self, hint: Origin) -> bool:
        start, end = hint.hint.span if hint.hint else (0, 0)
        return any(start <= token.start < end and token.text in self._open_types for token in self._tokens)

    @cached_property
    def _open_types(self) -> set[str]:
        """The variables whose types neither a `let` nor a loop's bound plainly settles."""
        text, names = _spaced(self._tokens), set[str]()
        generic = {f.name for f in self._program.source(self._proof.function.file).functions if f.generics}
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
        body, text = self._syntax.body if self._syntax else None, _spaced(self._tokens)
        for statement in walk(body) if body else ():
            match [node.text for node in statement.nodes[:4]]:
                case ["while", name, "<" | "<=" | "!=", bound] if bound.isidentifier():
                    declared = re.findall(rf"\blet (?:mut )?({re.escape(name)}|{bound}) (?:= \d|;)", text)
                    if declared == [name] and bound not in unsettled:
                        yield name


def _spaced(tokens: list[Token]) -> str:
    return " ".join('""' if token.kind in ("string", "char") else token.text for token in tokens)
