"""Which of the original's unstated facts a candidate's steps cover.

Steps *cover* a fact when, with the counted quantifiers off, Z3 derives it with them and not without.
Where the fact can be put to Z3 at its obligation, that is the test. A fact under a bound variable, in a
`by` block or in a lemma is out of reach there. So the candidate's own proofs are read, which puts the same
test to each instance where it is used, and the fact is covered once no proof leaves it unstated.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from vcot_lift.chain.chains import build_chains
from vcot_lift.chain.detail import Detail
from vcot_lift.chain.facts import Fact, Status, clauses_of
from vcot_lift.chain.lifter import Chain
from vcot_lift.decompile.program import Program
from vcot_lift.proof.derivation import is_opaque
from vcot_lift.proof.prover import Prover
from vcot_lift.smt.context import Context
from vcot_lift.smt.log import Query
from vcot_lift.smt.obligations import Assume, Obligation, assumptions
from vcot_lift.smt.solver import Crashed, OutOfTime, Rejected
from vcot_lift.smt.terms import Term, conjoin, instantiate, subterms
from vcot_lift.stages.counterparts import Route, counterparts, shape
from vcot_lift.verus.lexer import leaves
from vcot_lift.verus.syntax import Source


class Place(NamedTuple):
    file: str
    line: int


@dataclass(frozen=True)
class Coverage:
    """`covered` and `uncovered` together are the facts that the original leaves unstated."""

    covered: dict[Fact, frozenset[Place]]  # with the candidate's steps that do it
    uncovered: list[Fact]
    chains: list[Chain]  # the candidate's own; its leaps are their `leap_before`

    @property
    def complete(self) -> bool:
        return not self.uncovered

    @property
    def opaque(self) -> int:
        """How many of the candidate's obligations are opaque, or could not be measured."""
        return sum(is_opaque(chain.leap_before) for chain in self.chains)

    def is_no_worse_than(self, other: Coverage) -> bool:
        return len(self.uncovered) <= len(other.uncovered) and self.opaque <= other.opaque

    @staticmethod
    def total(parts: Iterable[Coverage]) -> Coverage:
        parts = list(parts)
        return Coverage(
            {fact: places for part in parts for fact, places in part.covered.items()},
            [fact for part in parts for fact in part.uncovered],
            list(dict.fromkeys(chain for part in parts for chain in part.chains)),
        )


class Edition(Program):
    """A program with new `texts` for some files, named as in the capture, and the `logs` of their run."""

    def __init__(self, original: Program, texts: Mapping[str, str], logs: dict[str, str]) -> None:
        super().__init__(replace(original.capture, logs=logs), original.folder)
        self.original = original
        self._edited = {file: Source(text) for file, text in texts.items()}

    def source(self, file: str) -> Source:
        return self._edited.get(file) or self.original.source(file)

    def is_new(self, query: Query) -> bool:
        """Whether the query checks a lemma that the original lacks."""
        found = self.function(query)
        return found is not None and found[1].name not in self.original.source(found[0]).identifiers


def unstated(chain: Chain) -> list[Fact]:
    """The essential facts that an obligation rests on and no text says."""
    return [fact for fact in chain.facts if fact.status in (Status.LIFTED, Status.MISSING)]


def cover(
    chains: Sequence[Chain], candidate: Edition, prover: Prover, detail: Detail = Detail.STEPS
) -> Coverage:
    """Judge a candidate that passed the gate with `logs=capture.LOGS`. `chains` were built at `detail`."""
    return Coverage.total(cover_by_function(chains, candidate, prover, detail).values())


def cover_by_function(
    chains: Sequence[Chain], candidate: Edition, prover: Prover, detail: Detail = Detail.STEPS
) -> dict[str, Coverage]:
    """The same for each function of `chains`, by its path. A new lemma counts for those that call it."""
    originals = by_function(chains)
    own = by_function(
        build_chains(candidate, prover, detail, lambda q: q.function in originals or candidate.is_new(q))
    )
    lemmas = {path: found for path, found in own.items() if path not in originals}
    return {
        path: _Judge(
            prover, found, own.get(path, []), _called(own.get(path, []), lemmas, candidate)
        ).coverage()
        for path, found in originals.items()
    }


def by_function(chains: Iterable[Chain]) -> dict[str, list[Chain]]:
    grouped: dict[str, list[Chain]] = {}
    for chain in chains:
        grouped.setdefault(chain.obligation.query.function, []).append(chain)
    return grouped


def _called(chains: list[Chain], lemmas: dict[str, list[Chain]], candidate: Edition) -> list[Chain]:
    """The chains of the lemmas that a function reaches."""
    callers, remaining = [chains], dict(lemmas)
    for caller in callers:  # grows as lemmas are found
        found = candidate.function(caller[0].obligation.query) if caller else None
        names = {token.text for token in leaves(found[1].nodes)} if found else set()
        callers += [remaining.pop(path) for path in list(remaining) if path.rpartition("::")[2] in names]
    return [chain for lemma in callers[1:] for chain in lemma]


class _Judge:
    """Decides the facts of one function."""

    def __init__(self, prover: Prover, original: list[Chain], own: list[Chain], lemmas: list[Chain]) -> None:
        self._prover, self._original, self._chains = prover, original, own + lemmas
        self._counterparts = counterparts(original, own)
        kept = set(self._counterparts.values())
        self._steps = [chain for chain in self._chains if chain not in kept]
        self._lemmas = set(lemmas)
        self._swallowed: list[Fact] = []  # what the steps themselves leave unstated
        self._unclaimed: list[Fact] = []  # the same, until each is traced to a fact of the original
        self._find_gaps()

    def coverage(self) -> Coverage:
        covered: dict[Fact, frozenset[Place]] = {}
        inside: dict[Fact, tuple[Chain, Route]] = {}
        for chain in self._original:
            if unstated(chain) and (now := self._counterparts.get(chain)):
                route = Route(chain.obligation, now.obligation)
                derived = {f: by for f in unstated(chain) if (by := self._deriving(f, now, route))}
                covered |= derived
                if route.added and now.derivation:
                    rest = [fact for fact in unstated(chain) if fact not in derived]
                    inside |= dict.fromkeys(_unmatched(rest, unstated(now)), (now, route))
        # A step that merely restates the goal has moved its facts, and says none of them.
        for fact in _unmatched(list(inside), self._unclaimed, self._swallowed):
            if places := self._stating(fact, *inside[fact]) or self._replacing(*inside[fact]):
                covered[fact] = places
        uncovered = [fact for chain in self._original for fact in unstated(chain) if fact not in covered]
        return Coverage(covered, uncovered, self._chains)

    def _find_gaps(self) -> None:
        """Z3 repeats an instance in each step that needs it. A gap counts once, and not if it follows."""
        granted: dict[int, list[Term]] = {}
        for step in self._steps:
            said = Context.of(step.obligation).assuming([step.obligation.goal])
            earlier = granted.setdefault(id(step.obligation.query), [])
            for fact in unstated(step):
                claim = _claim(fact)
                if claim is None or self._core(said, claim) is None:
                    self._swallowed.append(fact)
                    if claim is None or self._core(said.assuming(earlier), claim) is None:
                        self._unclaimed.append(fact)
                        earlier += filter(None, [claim])

    def _deriving(self, fact: Fact, now: Chain, route: Route) -> frozenset[Place]:
        """The steps from which Z3 derives the fact at its obligation."""
        claim, added = _claim(fact), set(route.added)
        if claim is None or not added:
            return frozenset()
        holding = {p: [a for a, _ in assumptions((p,)) if a in added] for p in now.obligation.path}
        steps = [premise for premise, inner in holding.items() if inner]
        bare = Context.on_entry(now.obligation.query).assuming(p.term for p in holding if not holding[p])
        claim = route.translated(claim)
        core = self._core(bare, claim, [step.term for step in steps])
        if not core or self._core(bare, claim) is not None:
            return frozenset()
        return _places(now, (assumed for position in core for assumed in holding[steps[position]]))

    def _core(self, context: Context, claim: Term, premises: Sequence[Term] = ()) -> list[int] | None:
        try:
            return self._prover.needed(context, claim, premises)
        except Crashed:
            self._prover.restart()
        except (Rejected, OutOfTime):  # Z3 rejects a claim about a value that the candidate lacks
            pass
        return None

    def _stating(self, fact: Fact, now: Chain, route: Route) -> frozenset[Place]:
        """The steps that state an instance of the fact's quantifier, and the calls that lead to them."""
        if any(own.status is Status.STATED and _same_instance(own, fact) for own in now.facts):
            return _places(now, route.added)  # such as a witness, which follows but has to be named
        stated = [
            (step, own)
            for step in self._steps
            for own in step.facts
            if own.status is not Status.DISMISSED and own not in self._swallowed
        ]
        for same in (_same_instance, _same_quantifier):
            if steps := {step for step, own in stated if same(own, fact)}:
                calls = [a for a in route.added if a.term.op.startswith("ens%") and self._lemmas & steps]
                return _places(now, calls).union(*map(places_of, steps))
        return frozenset()

    def _replacing(self, now: Chain, route: Route) -> frozenset[Place]:
        """The steps of another argument, if it has no gap of its own in the fact's place."""
        if unstated(now) or not all(step.derivation for step in self._steps):
            return frozenset()
        if self._unclaimed:
            self._unclaimed.pop()
            return frozenset()
        return _places(now, route.added).union(*map(places_of, self._steps))


def _claim(fact: Fact) -> Term | None:
    """The fact as a formula over its query's constants, unless it holds or lies under a quantifier."""
    occurrence = fact.occurrence
    if occurrence is None or not occurrence.holds:
        return None
    clauses = clauses_of(instantiate(occurrence.formula, fact.values), occurrence.conditions, fact)
    claim = conjoin(clause.formula for clause in clauses)
    return None if claim.quantified or any("%witness" in part.op for part in subterms(claim)) else claim


def _unmatched(facts: list[Fact], gaps: list[Fact], shared: Sequence[Fact] = ()) -> list[Fact]:
    """The facts that are none of the `gaps`. A gap is used up by one fact, unless it is `shared` exactly."""
    for same in (_same_instance, _same_quantifier):
        facts = [fact for fact in facts if not _take(fact, gaps, same)]
        facts = [fact for fact in facts if not any(_same_instance(fact, gap) for gap in shared)]
    return facts


def _take(fact: Fact, gaps: list[Fact], same: Callable[[Fact, Fact], bool]) -> bool:
    gap = next((gap for gap in gaps if same(fact, gap)), None)
    if gap is not None:
        gaps.remove(gap)
    return gap is not None


def _same_quantifier(one: Fact, other: Fact) -> bool:
    """A quantifier written in a function has only a serial number, and a lemma may restate it."""
    return one.reason.item == other.reason.item


def _same_instance(one: Fact, other: Fact) -> bool:
    return _same_quantifier(one, other) and list(map(shape, one.values)) == list(map(shape, other.values))


def places_of(chain: Chain) -> frozenset[Place]:
    """Where an obligation is written, if we know."""
    return _places(chain, [chain.obligation])


def _places(chain: Chain, statements: Iterable[Assume | Obligation]) -> frozenset[Place]:
    body = chain.body
    sites = filter(None, map(body.site, statements)) if body else ()
    return frozenset(Place(at.file, at.line) for site in sites if (at := site.clause or site.at))
