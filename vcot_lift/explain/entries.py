"""Turn what was found about goals, grounds and chains into the entries of an explanation."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from vcot_lift.argue.facts import Fact
from vcot_lift.argue.query import Chain
from vcot_lift.argue.steps import Step
from vcot_lift.encoding.lowering import Assume, assumptions
from vcot_lift.encoding.sst import Position
from vcot_lift.explain import support
from vcot_lift.explain.library import Library
from vcot_lift.explain.proofs import Goal, Ground, Proof, Status
from vcot_lift.explain.records import (
    ChainLine,
    Citation,
    FunctionEntry,
    HintEntry,
    ObligationEntry,
    WarningEntry,
)
from vcot_lift.explain.verdicts import Verdict
from vcot_lift.lifting.result import Draft, steps_of
from vcot_lift.render.lines import Let
from vcot_lift.render.writer import fact_text
from vcot_lift.smt.terms import subterms
from vcot_lift.verus.syntax import Function
from vcot_lift.verus.syntax.hints import hints

_WORST_FIRST: list[Status] = ["failed", "conditional", "unknown", "proved"]
# Verus words an obligation as its failure.
_CLAIMS = {
    "assertion failed": "assertion",
    "could not prove termination": "termination",
    "requires not satisfied": "premise",
    "decreases not satisfied at end of loop": "termination of the loop",
    "bitvector assertion not satisfied": "assertion",
    "unable to prove post-condition of closure": "postcondition of a closure",
    "loop invariant not satisfied": "invariant at `break` or `continue`",
}
_DEAD_END = "what is trusted here cannot hold, so the rest of this path would verify whatever it claimed"
_Where = tuple[str, int, int, int, int, str]


class Findings(NamedTuple):
    verdicts: dict[Ground, Verdict]
    contradictions: dict[Proof, list[Ground]]
    dead_ends: dict[Proof, dict[Ground, list[Ground]]]


class Entries:
    def __init__(self, library: Library, proofs: list[Proof], chains: list[Chain], found: Findings) -> None:
        self._library, self._found, self._chains = library, found, chains
        self._proofs = sorted(proofs, key=lambda proof: proof.at)
        self._ids = {goal: n for n, goal in enumerate(g for proof in self._proofs for g in proof.goals)}

    def sources(self) -> dict[str, str]:
        files = [file for file in self._library.capture.sources if file.endswith(".rs")]
        return {file: self._library.source(file).text for file in files}

    def functions(self, stops: list[Position]) -> list[FunctionEntry]:
        """`stops` are errors that may lie in a function of which Z3 was asked nothing."""
        checked = {proof.function for proof in self._proofs}
        stopped = {item: at for at in stops if isinstance(item := self._library.item_at(at), Function)}
        return [
            FunctionEntry(*self._where(at), "::".join([*function.module, function.name]), "failed", [], [])
            for function, at in stopped.items()
            if function not in checked
        ] + [
            FunctionEntry(
                *self._where(proof.at),
                name=_name(proof),
                status="failed"
                if proof.rejected
                else min((goal.status for goal in proof.goals), key=_WORST_FIRST.index, default="proved"),
                unused_preconditions=self._cite_all(support.unused_preconditions(proof)),
                trusted=self._cite_all(support.trusted(proof)),
            )
            for proof in self._proofs
        ]

    def warnings(self) -> list[WarningEntry]:
        entries = []
        for proof in self._proofs:
            whole = self._found.contradictions[proof]
            found = [(proof.at, _vacuity(whole), whole)] if whole else []
            found += [(g.at, _DEAD_END, causes) for g, causes in self._found.dead_ends[proof].items()]
            entries += [
                WarningEntry(*self._where(at), "vacuous", _name(proof), message, self._cite_all(causes))
                for at, message, causes in found
            ]
        return entries

    def hints(self, *, with_unchecked: bool) -> list[HintEntry]:
        """`with_unchecked` adds those of the functions that Verus asked Z3 nothing about."""
        entries = []
        for proof in self._proofs:
            aims, users = proof.aims, support.users(proof)
            for ground in proof.hints:
                assert ground.hint is not None
                verdict, used_by = self._found.verdicts[ground], [self._ids[g] for g in users.get(ground, ())]
                where = self._where(ground.at)
                entries.append(
                    HintEntry(*where, _name(proof), ground.hint.kind, verdict, ground in aims, used_by)
                )
        checked = {proof.function for proof in self._proofs}
        for file in self.sources() if with_unchecked else ():
            for hint in (hint for hint in hints(self._library.source(file)) if hint.function not in checked):
                where = self._where(self._library.position_of(file, hint.span))
                entries.append(HintEntry(*where, hint.function.name, hint.kind, "unknown", False, []))
        return sorted(entries, key=lambda entry: (entry.file, entry.line, entry.column))

    def obligations(self) -> list[ObligationEntry]:
        chains = {(id(chain.obligation.query), chain.obligation.label): chain for chain in self._chains}
        entries = [
            self._obligation(proof, goal, chains.get((id(goal.problem.query), goal.obligation.label)))
            for proof in self._proofs
            for goal in proof.goals
        ]
        return sorted(entries, key=lambda o: (_WORST_FIRST.index(o.status), -(o.leap or 0), -o.cost))

    def _obligation(self, proof: Proof, goal: Goal, chain: Chain | None) -> ObligationEntry:
        # The chain comes from another of Z3's proofs, which was free to use what is unproved.
        if goal.status != "proved" or any(map(support.is_doubted, support.known_at(goal))):
            chain = None
        sources = {fact: self._source_of(fact, goal) for fact in chain.facts} if chain else {}
        lemmas = (cited for cited in sources.values() if cited and cited.kind == "lemma")
        grounds = (g for g in goal.uses if g.kind != "check" or support.is_doubted(g))
        rests_on = {(c.file, c.line, c.column): c for c in (*self._cite_all(grounds), *lemmas)}
        return ObligationEntry(
            *self._where(goal.at),
            id=self._ids[goal],
            function=_name(proof),
            claim=_claim(goal.obligation.message),
            checked_at=goal.checked_at.line,
            status=goal.status,
            leap=chain.leap_before if chain else None,
            cost=goal.cost,
            prover={"nonlinear": "nonlinear_arith", "bitvector": "bit_vector"}.get(
                goal.problem.query.log.prover, ""
            ),
            chain=list(self._lines(chain, sources)) if chain else [],
            rests_on=list(rests_on.values()),
            traced=goal.traced,
        )

    def _lines(self, chain: Chain, sources: dict[Fact, Citation | None]) -> Iterator[ChainLine]:
        """The steps of an opaque obligation. A small leap needs no argument, so its facts are just listed."""
        steps = set(steps_of([chain]))
        written = [line for line in self._written if line[1] in steps] if steps else []
        margin = min((len(text) - len(text.lstrip()) for text, _ in written), default=0)
        for text, step in written:
            cited = next(filter(None, map(sources.get, step.facts)), None)
            yield ChainLine(text[margin:], None if text.lstrip().startswith("}") else cited)
        for fact in () if written else chain.facts:
            if claim := fact_text(fact):
                comment = f" // by {fact.reason.phrase}" if fact.reason.phrase else ""
                yield ChainLine(f"{claim}{comment}", sources[fact])

    @cached_property
    def _written(self) -> list[tuple[str, Step]]:
        """Each line that a lift would insert, as indented there, with the step that it is for."""
        lines = []
        for edited in Draft(self._library, self._chains).files.values():
            for span, owner in edited.spans:
                indent = edited.text[edited.text.rfind("\n", 0, span.start) + 1 : span.start].expandtabs(4)
                text = " " * len(indent) + edited.text[span.start : span.end]
                users = owner.users[:1] if isinstance(owner, Let) else [owner]
                lines += [(text, step) for step in users if isinstance(step, Step)]
        return lines

    def _source_of(self, fact: Fact, goal: Goal) -> Citation | None:
        """Where the quantifier stands that a fact is an instance of."""
        problem, log = goal.problem, goal.problem.query.log
        if axiom := log.stating(fact.qid):
            if axiom.text in problem.axioms:
                return self._cite(problem.axioms[axiom.text])
            if at := self._library.lemma_behind(axiom):
                return Citation(*at, axiom.owner, "lemma")
            return None
        known: list[Assume] = [*problem.given, *(assumed for assumed, _ in assumptions(goal.obligation.path))]
        for assumed in reversed(known):
            quantifiers = subterms(assumed.term, descend=lambda term: term.quantified)
            if assumed in problem.grounds and any(term.qid.strip("|") == fact.qid for term in quantifiers):
                return self._cite(problem.grounds[assumed])
        return None

    def _cite_all(self, grounds: Iterable[Ground]) -> list[Citation]:
        return [self._cite(ground) for ground in sorted(grounds, key=lambda ground: ground.at)]

    def _cite(self, ground: Ground) -> Citation:
        proved_by = [self._ids[goal] for goal in support.earning(ground) if goal in self._ids]
        return Citation(
            *self._where(ground.at), ground.kind, ground.trusted, support.is_doubted(ground), proved_by
        )

    def _where(self, at: Position) -> _Where:
        return (*at, self._library.text(at))


def _name(proof: Proof) -> str:
    """Its path within the crate. Verus numbers an `impl` whose type has no path."""
    return re.sub(r"impl&%\d+::", "", proof.name.partition("::")[2])


def _claim(message: str) -> str:
    if message.startswith("possible "):
        return message.replace("possible", "no", 1)
    return _CLAIMS.get(message) or message.replace(" not satisfied", "") or "assertion"


def _vacuity(causes: list[Ground]) -> str:
    kinds = dict.fromkeys("preconditions" if c.kind == "precondition" else "assumptions" for c in causes)
    return f"its {' and '.join(kinds)} are contradictory, so it would verify whatever it claimed"
