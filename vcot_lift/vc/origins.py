"""Where in the source each premise and obligation of a function comes from."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

from vcot_lift.encoding.checks import Check
from vcot_lift.encoding.functions import Mention, SstFunction
from vcot_lift.encoding.lowering import Assume, Obligation
from vcot_lift.encoding.positions import Position
from vcot_lift.vc.program import FunctionVc, QueryVc
from vcot_lift.verus.syntax.hints import Hint, HintKind

OriginKind: TypeAlias = HintKind | Literal["precondition", "assumption", "lemma", "definition", "check"]


@dataclass(frozen=True, eq=False)
class Origin:
    """Something in the source that makes a fact known. A `check` is one of Verus's own, as for overflow."""

    kind: OriginKind
    at: Position
    hint: Hint | None = None
    parent: Origin | None = None  # the assertion whose proof holds it

    @property
    def lineage(self) -> Iterator[Origin]:
        """Itself, and the assertions around it."""
        yield self
        yield from self.parent.lineage if self.parent else ()

    def goes_with(self, gone: Container[Origin]) -> bool:
        return any(origin in gone for origin in self.lineage)


class Location(NamedTuple):
    """Of an obligation. An invariant or a postcondition is checked at a loop or an exit."""

    at: Position
    checked_at: Position


@dataclass(frozen=True, eq=False, repr=False)
class Provenance:
    """Of one function. Statements that have no origin only compute, branch or give types."""

    function: FunctionVc
    main: QueryVc  # its own query, as opposed to those of its loops and assertions
    extent: Position  # all of the function
    declared: SstFunction | None
    mentions: tuple[Mention, ...]
    hints: tuple[Origin, ...]
    admissions: tuple[Origin, ...]
    """Each `admit()` and `assume(false)`. Verus drops whatever follows one, so no query shows it."""
    always_admits: bool  # one of them stands outside every branch
    origins: Mapping[Assume | Obligation, Origin]
    locations: Mapping[Obligation, Location]
    calls: tuple[tuple[Origin, str], ...]  # each with a function whose postcondition it brings in
    traced: bool  # every query could be tied to the source
    untraced: frozenset[Origin]  # we cannot tell their statements

    @property
    def at(self) -> Position:
        return self.main.query.at

    @property
    def obligations(self) -> list[Obligation]:
        return self.function.obligations

    @cached_property
    def preconditions(self) -> list[Origin]:
        return [origin for origin in self.origins.values() if origin.kind == "precondition"]

    @cached_property
    def postconditions(self) -> list[Obligation]:
        return [o for o in self.obligations if o.check is Check.POSTCONDITION]

    @cached_property
    def conclusions(self) -> list[Obligation]:
        """What others rely on: the postconditions, and that it terminates. Failing those, anything."""
        relied_on = [o for o in self.obligations if o.check in (Check.POSTCONDITION, Check.TERMINATION)]
        return relied_on if self.postconditions else self.obligations

    @property
    def promises(self) -> bool:
        """Whether it has an `ensures`, of its own or from a trait."""
        clauses = self.function.syntax.clauses if self.function.syntax else []
        return any(clause.keyword == "ensures" for clause in clauses) or bool(self.postconditions)

    @cached_property
    def aims(self) -> list[Origin]:
        """The hints that are no mere help: without `ensures`, assertions and calls that check something."""
        checking = set(map(self.origins.get, self.obligations))
        return [
            hint
            for hint in (() if self.promises else self.hints)
            if hint.kind == "assertion" or (hint.kind == "call" and hint in checking and not hint.parent)
        ]

    @property
    def essential(self) -> list[Obligation]:
        """The obligations that stay whichever hints go."""
        return [o for o in self.obligations if not self.hint_of(o) or self.origins[o] in self.aims]

    def hint_of(self, obligation: Obligation) -> Hint | None:
        return self.origins[obligation].hint if obligation in self.origins else None

    def origins_in(self, vc: QueryVc) -> set[Origin]:
        return {self.origins[s] for s in (*vc.given, *vc.statements) if s in self.origins}
