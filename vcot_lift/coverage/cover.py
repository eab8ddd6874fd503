"""Which of the original's unstated facts a candidate's steps cover.

Steps *cover* a fact when, with the counted quantifiers off, Z3 derives it with them and not without.
Where the fact can be put to Z3 at its obligation, that is the test. A fact under a bound variable, in a
`by` block or in a lemma is out of reach there. So the candidate's own proofs are read, which puts the same
test to each instance where it is used, and the fact is covered once no proof leaves it unstated.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple

from vcot_lift.argue.chains import Chains, build_chains
from vcot_lift.argue.detail import Detail
from vcot_lift.argue.facts import Fact, Status, clauses_of
from vcot_lift.argue.query import Chain
from vcot_lift.coverage.counterparts import Correspondence, counterparts, shape
from vcot_lift.encoding.log import Query
from vcot_lift.encoding.lowering import Assume, Obligation, assumptions
from vcot_lift.encoding.symbols import has_witness, is_postcondition
from vcot_lift.smt.terms import Term, conjoin
from vcot_lift.solve.context import Context
from vcot_lift.solve.derivation import is_opaque
from vcot_lift.solve.process import Crashed, Rejected
from vcot_lift.solve.prover import Prover
from vcot_lift.solve.session import OutOfTime, Solver
from vcot_lift.vc.program import FunctionVc, Program
from vcot_lift.verus.syntax.lexer import leaves


class SourceLine(NamedTuple):
    file: str
    line: int


@dataclass(frozen=True)
class Coverage:
    """`covered` and `uncovered` together are the facts that the original leaves unstated."""

    covered: dict[Fact, frozenset[SourceLine]]  # with the candidate's steps that do it
    uncovered: list[Fact]
    chains: list[Chain]  # the candidate's own; its leaps are their `leap_before`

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


def cover(
    chains: Chains,
    original: Program,
    candidate: Program,
    solver: Solver,
    detail: Detail = Detail.STEPS,
    lengths: bool = False,
) -> dict[str, Coverage]:
    """Judge a candidate that passed the gate, for each function of `chains`, built with these settings.

    A lemma that the original does not prove counts for the functions that call it.
    """
    names = {function.name for function in chains}
    wanted = (name for name in candidate.queries if name in names or name not in original.queries)
    built = build_chains(map(candidate.function, wanted), solver, detail, lengths=lengths)
    own = {function.name: function for function in built}
    lemmas = {function: found for function, found in built.items() if function.name not in names}
    coverage = {}
    for function, before in chains.items():
        now = own.get(function.name)
        with _FunctionCover(solver, before, built[now] if now else [], _called(now, lemmas)) as judge:
            coverage[function.name] = judge.coverage()
    return coverage


def _called(function: FunctionVc | None, lemmas: Chains) -> list[Chain]:
    """The chains of the lemmas that a function reaches."""
    callers = [function] if function else []
    for caller in callers:  # grows as lemmas are found
        names = {token.text for token in leaves(caller.syntax.nodes)} if caller.syntax else set()
        callers += [
            lemma for lemma in lemmas if lemma not in callers and lemma.name.rpartition("::")[2] in names
        ]
    return [chain for lemma in callers[1:] for chain in lemmas[lemma]]


class _FunctionCover(ExitStack):
    """Decides the facts of one function."""

    def __init__(self, solver: Solver, original: list[Chain], own: list[Chain], lemmas: list[Chain]) -> None:
        super().__init__()
        self._solver, self._original, self._chains = solver, original, own + lemmas
        self._provers: dict[Query, Prover] = {}
        self._counterparts = counterparts(original, own)
        kept = set(self._counterparts.values())
        self._steps = [chain for chain in self._chains if chain not in kept]
        self._lemmas = set(lemmas)
        self._swallowed: list[Fact] = []  # what the steps themselves leave unstated
        self._unclaimed: list[Fact] = []  # the same, until each is traced to a fact of the original

    def coverage(self) -> Coverage:
        self._find_gaps()
        covered: dict[Fact, frozenset[SourceLine]] = {}
        inside: dict[Fact, tuple[Chain, Correspondence]] = {}
        for chain in self._original:
            if chain.unstated and (now := self._counterparts.get(chain)):
                route = Correspondence(chain.obligation, now.obligation)
                derived = {f: by for f in chain.unstated if (by := self._deriving(f, now, route))}
                covered |= derived
                if route.added and now.derivation:
                    rest = [fact for fact in chain.unstated if fact not in derived]
                    inside |= dict.fromkeys(_unmatched(rest, now.unstated), (now, route))
        # A step that merely restates the goal has moved its facts, and says none of them.
        for fact in _unmatched(list(inside), self._unclaimed, self._swallowed):
            if places := self._stating(fact, *inside[fact]) or self._replacing(*inside[fact]):
                covered[fact] = places
        uncovered = [fact for chain in self._original for fact in chain.unstated if fact not in covered]
        return Coverage(covered, uncovered, self._chains)

    def _find_gaps(self) -> None:
        """Z3 repeats an instance in each step that needs it. A gap counts once, and not if it follows."""
        granted: dict[Query, list[Term]] = {}
        for step in self._steps:
            said = Context.of(step.obligation).assuming([step.obligation.goal])
            earlier = granted.setdefault(step.vc.query, [])
            for fact in step.unstated:
                claim = _claim(fact)
                if claim is None or self._core(step, said, claim) is None:
                    self._swallowed.append(fact)
                    if claim is None or self._core(step, said.assuming(earlier), claim) is None:
                        self._unclaimed.append(fact)
                        earlier += filter(None, [claim])

    def _deriving(self, fact: Fact, now: Chain, route: Correspondence) -> frozenset[SourceLine]:
        """The steps from which Z3 derives the fact at its obligation."""
        claim, added = _claim(fact), set(route.added)
        if claim is None or not added:
            return frozenset()
        holding = {p: [a for a, _ in assumptions((p,)) if a in added] for p in now.obligation.path}
        steps = [premise for premise, inner in holding.items() if inner]
        bare = Context.on_entry(now.obligation.query).assuming(p.term for p in holding if not holding[p])
        claim = route.translated(claim)
        core = self._core(now, bare, claim, [step.term for step in steps])
        if not core or self._core(now, bare, claim) is not None:
            return frozenset()
        return _places(now, (assumed for position in core for assumed in holding[steps[position]]))

    def _core(
        self, at: Chain, context: Context, claim: Term, premises: Sequence[Term] = ()
    ) -> list[int] | None:
        if (query := at.vc.query) not in self._provers:
            self._provers[query] = self.enter_context(Prover(self._solver, query))
        try:
            return self._provers[query].needed(context, claim, premises)
        except Crashed:
            self._provers[query].close()
        except (Rejected, OutOfTime):  # Z3 rejects a claim about a value that the candidate lacks
            pass
        return None

    def _stating(self, fact: Fact, now: Chain, route: Correspondence) -> frozenset[SourceLine]:
        """The steps that state an instance of the fact's quantifier, and the calls that lead to them."""
        if any(fate.status is Status.STATED and _same_instance(own, fact) for own, fate in now.facts.items()):
            return _places(now, route.added)  # such as a witness, which follows but has to be named
        stated = [
            (step, own)
            for step in self._steps
            for own, fate in step.facts.items()
            if fate.status is not Status.DISMISSED and own not in self._swallowed
        ]
        for same in (_same_instance, _same_quantifier):
            if steps := {step for step, own in stated if same(own, fact)}:
                calls = [a for a in route.added if is_postcondition(a.term) and self._lemmas & steps]
                return _places(now, calls).union(*map(places_of, steps))
        return frozenset()

    def _replacing(self, now: Chain, route: Correspondence) -> frozenset[SourceLine]:
        """The steps of another argument, if it has no gap of its own in the fact's place."""
        if now.unstated or not all(step.derivation for step in self._steps):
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
    clauses = clauses_of(fact.instance, occurrence.conditions, fact)
    claim = conjoin(clause.formula for clause in clauses)
    return None if claim.quantified or has_witness(claim) else claim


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


def places_of(chain: Chain) -> frozenset[SourceLine]:
    """Where an obligation is written, if we know."""
    return _places(chain, [chain.obligation])


def _places(chain: Chain, statements: Iterable[Assume | Obligation]) -> frozenset[SourceLine]:
    body = chain.vc.body
    sites = filter(None, map(body.site, statements)) if body else ()
    return frozenset(SourceLine(at.file, at.line) for site in sites if (at := site.clause or site.at))
