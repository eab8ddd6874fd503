"""Turn what was found about obligations, origins and chains into the entries of an explanation."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from vcot_lift.argue.facts import Fact
from vcot_lift.argue.query import Chain
from vcot_lift.argue.steps import Step
from vcot_lift.encoding.checks import claim_of
from vcot_lift.encoding.log import Command, Log
from vcot_lift.encoding.lowering import Obligation
from vcot_lift.encoding.positions import Position
from vcot_lift.encoding.premises import lemma_in
from vcot_lift.encoding.symbols import without_numbered_impl
from vcot_lift.explain.records import (
    ChainLine,
    Citation,
    FunctionEntry,
    HintEntry,
    ObligationEntry,
    WarningEntry,
)
from vcot_lift.explain.support import ProofStatus, Support
from vcot_lift.explain.verdicts import HintVerdict
from vcot_lift.lifting.result import Draft, file_patches
from vcot_lift.vc.origins import Origin, Provenance
from vcot_lift.verus.syntax import Function
from vcot_lift.verus.syntax.hints import hints

_WORST_FIRST: list[ProofStatus] = ["failed", "conditional", "unknown", "proved"]
_DEAD_END = "what is trusted here cannot hold, so the rest of this path would verify whatever it claimed"


class Analysis(NamedTuple):
    support: Support
    verdicts: dict[Origin, HintVerdict]
    contradictions: dict[Provenance, list[Origin]]
    dead_ends: dict[Provenance, dict[Origin, list[Origin]]]


class Entries:
    """If the explanation `is_whole`, it also has the functions that Verus asked Z3 nothing about."""

    def __init__(self, found: Analysis, drafts: Collection[Draft], *, is_whole: bool) -> None:
        self._found, self._support, self._is_whole = found, found.support, is_whole
        self._graph, self._program = found.support.graph, found.support.graph.program
        self._proofs = sorted(self._graph.chosen, key=lambda proof: proof.at)
        self._checked = {proof.function.syntax for proof in self._proofs}
        self._ids = {o: n for n, o in enumerate(o for proof in self._proofs for o in proof.obligations)}
        self._chains = {chain.obligation: chain for draft in drafts for chain in draft.chains}
        self._claims = {
            fact: record.text
            for draft in drafts
            for chain, obligation in zip(draft.chains, draft.result.obligations, strict=True)
            for fact, record in zip(chain.facts, obligation.facts, strict=True)
        }
        self._written = [line for draft in drafts for line in self._inserted(draft)]

    def sources(self) -> dict[str, str]:
        files = [file for file in self._program.capture.sources if file.endswith(".rs")]
        return {file: self._program.source(file).text for file in files}

    def functions(self) -> list[FunctionEntry]:
        support = self._support
        stopped = {self._program.item_at(at): at for at in support.blamed.stops if self._is_whole}
        return [
            FunctionEntry(*self._where(at), "::".join([*function.module, function.name]), "failed", [], [])
            for function, at in stopped.items()
            if isinstance(function, Function) and function not in self._checked
        ] + [
            FunctionEntry(
                *self._where(proof.at),
                name=_name(proof),
                status=self._status(proof),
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
            found += [(end.at, _DEAD_END, causes) for end, causes in self._found.dead_ends[proof].items()]
            entries += [
                WarningEntry(*self._where(at), "vacuous", _name(proof), message, self._cite_all(causes))
                for at, message, causes in found
            ]
        return entries

    def hints(self) -> list[HintEntry]:
        entries = []
        for proof in self._proofs:
            users = self._support.users(proof)
            for origin in proof.hints:
                assert origin.hint is not None
                verdict, used_by = self._found.verdicts[origin], [self._ids[o] for o in users.get(origin, ())]
                where, is_aim = self._where(origin.at), origin in proof.aims
                entries.append(HintEntry(*where, _name(proof), origin.hint.kind, verdict, is_aim, used_by))
        for file in self.sources() if self._is_whole else ():
            for hint in (h for h in hints(self._program.source(file)) if h.function not in self._checked):
                where = self._where(self._program.position_of(file, hint.span))
                entries.append(HintEntry(*where, hint.function.name, hint.kind, "unknown", False, []))
        return sorted(entries, key=lambda entry: (entry.file, entry.line, entry.column))

    def obligations(self) -> list[ObligationEntry]:
        entries = [self._obligation(proof, o) for proof in self._proofs for o in proof.obligations]
        return sorted(entries, key=lambda o: (_WORST_FIRST.index(o.status), -(o.leap or 0), -o.cost))

    def _status(self, proof: Provenance) -> ProofStatus:
        statuses = (self._support.traces[obligation].status for obligation in proof.obligations)
        return (
            min(statuses, key=_WORST_FIRST.index, default="proved")
            if self._support.holds(proof)
            else "failed"
        )

    def _obligation(self, proof: Provenance, obligation: Obligation) -> ObligationEntry:
        support, log = self._support, obligation.query.log
        (status, cost, uses), (at, checked_at) = support.traces[obligation], proof.locations[obligation]
        # The chain comes from another of Z3's proofs, which was free to use what is unproved.
        is_sound = status == "proved" and not any(map(support.is_doubted, self._graph.known_at(obligation)))
        chain = self._chains[obligation] if is_sound else None
        sources = {fact: self._cite_fact(fact, log) for fact in chain.facts} if chain else {}
        lemmas = (cited for cited in sources.values() if cited and cited.kind == "lemma")
        origins = (origin for origin in uses or () if origin.kind != "check" or support.is_doubted(origin))
        rests_on = {(c.file, c.line, c.column): c for c in (*self._cite_all(origins), *lemmas)}
        return ObligationEntry(
            *self._where(at),
            id=self._ids[obligation],
            function=_name(proof),
            claim=str(claim_of(obligation.message)),
            checked_at=checked_at.line,
            status=status,
            leap=chain.leap_before if chain else None,
            cost=cost,
            prover=str(log.backend),
            chain=list(self._lines(chain, sources)) if chain else [],
            rests_on=list(rests_on.values()),
            traced=uses is not None,
        )

    def _lines(self, chain: Chain, sources: dict[Fact, Citation | None]) -> Iterator[ChainLine]:
        """The steps of an opaque obligation. A small leap needs no argument, so its facts are just listed."""
        steps = set(chain.steps)
        written = [line for line in self._written if line[1] in steps] if steps else []
        margin = min((len(text) - len(text.lstrip()) for text, _ in written), default=0)
        for text, step in written:
            cited = next(filter(None, map(sources.get, step.facts)), None)
            yield ChainLine(text[margin:], None if text.lstrip().startswith("}") else cited)
        for fact in () if written else chain.facts:
            if claim := self._claims[fact]:
                comment = f" // by {fact.reason.phrase}" if fact.reason.phrase else ""
                yield ChainLine(f"{claim}{comment}", sources[fact])

    def _inserted(self, draft: Draft) -> Iterator[tuple[str, Step]]:
        """Each line that a lift would insert, as indented there, with the step that it is for."""
        for patch in file_patches(self._program, {draft.function.name: draft.result.patch}).values():
            for span, (*_, text, owner) in patch.placed:
                start = span.end - len(text.lstrip())
                indent = patch.text[patch.text.rfind("\n", 0, start) + 1 : start].expandtabs(4)
                if owner is not None:
                    yield " " * len(indent) + text.strip(), draft.entries[owner[1]].steps[0]

    def _cite_fact(self, fact: Fact, log: Log) -> Citation | None:
        premise = fact.reason.premise
        if premise and (origin := self._graph.origin(premise, log)):
            return self._cite(origin)
        lemma = (
            self._program.logs.functions.get(lemma_in(premise) or "")
            if isinstance(premise, Command)
            else None
        )
        return Citation(*lemma.at, fact.reason.item, "lemma") if lemma and lemma.at else None

    def _cite_all(self, origins: Iterable[Origin]) -> list[Citation]:
        return [self._cite(origin) for origin in sorted(origins, key=lambda origin: origin.at)]

    def _cite(self, origin: Origin) -> Citation:
        proved_by = [self._ids[o] for o in self._graph.earning(origin) if o in self._ids]
        trusted, unproved = self._graph.is_trusted(origin), self._support.is_doubted(origin)
        return Citation(*self._where(origin.at), origin.kind, trusted, unproved, proved_by)

    def _where(self, at: Position) -> tuple[str, int, int, int, int, str]:
        return (*at, self._program.text(at))


def _name(proof: Provenance) -> str:
    """Its path within the crate."""
    return without_numbered_impl(proof.function.path.partition("::")[2])


def _vacuity(causes: list[Origin]) -> str:
    kinds = dict.fromkeys("preconditions" if c.kind == "precondition" else "assumptions" for c in causes)
    return f"its {' and '.join(kinds)} are contradictory, so it would verify whatever it claimed"
