"""What lifting one function gives. The text, the report and the cache are all made from these."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from vcot_lift.argue.facts import OUT_OF_TIME, Fact
from vcot_lift.argue.query import Chain
from vcot_lift.argue.steps import Step, walk
from vcot_lift.edit.functions import FilePatch, FunctionPatch
from vcot_lift.lifting.records import FactRecord, ObligationRecord, StepRecord
from vcot_lift.render.lines import CannotWrite, Entry
from vcot_lift.render.writer import fact_text, write
from vcot_lift.solve.abstraction import roles, uses
from vcot_lift.solve.derivation import is_opaque
from vcot_lift.solve.rules import Category
from vcot_lift.vc.program import FunctionVc, Program
from vcot_lift.verus.syntax import Function

_WITHOUT_FACTS = {"cases": Category.LEMMA, "call": Category.LEMMA, "assert": Category.THEORY_LEMMA}


@dataclass(frozen=True)
class FunctionLift:
    """Plain data. Ids count from 0, and each owner in the patch is the position of one of `steps`."""

    name: str
    obligations: tuple[ObligationRecord, ...]
    steps: tuple[StepRecord, ...]  # their lines are known only once the file is put together
    patch: FunctionPatch
    opaque_after: int
    withdrawn: int = 0
    warnings: tuple[str, ...] = ()

    @property
    def is_finished(self) -> bool:
        """Whether more time would have changed nothing."""
        return not any(OUT_OF_TIME in (o.skipped, *(fact.why for fact in o.facts)) for o in self.obligations)

    def moved(self, lines: int) -> FunctionLift:
        """For the same function, so many lines further down."""

        def obligation(record: ObligationRecord) -> ObligationRecord:
            facts = [replace(f, reason_line=f.reason_line and f.reason_line + lines) for f in record.facts]
            return replace(record, line=record.line + lines, facts=facts)

        steps = tuple(replace(step, source_line=step.source_line + lines) for step in self.steps)
        return replace(self, obligations=tuple(map(obligation, self.obligations)), steps=steps)


@dataclass(frozen=True)
class Draft:
    """A function's result beside the chains that it was written from, so that steps can be taken back."""

    function: FunctionVc
    chains: list[Chain]
    entries: list[Entry]  # one for each of the result's steps
    result: FunctionLift

    @staticmethod
    def of(function: FunctionVc, chains: list[Chain]) -> Draft:
        while True:
            try:
                entries, patch = write(chains)
                break
            except CannotWrite as failure:
                chains = [
                    chain.without(failure.steps, "we cannot write what it mentions") for chain in chains
                ]
        ids = {fact: n for n, fact in enumerate(fact for chain in chains for fact in chain.facts)}
        obligations = {chain: _obligation(chain, n, ids) for n, chain in enumerate(chains)}
        serving = {step: (chain, record) for chain, record in obligations.items() for step in chain.steps}
        result = FunctionLift(
            function.name,
            tuple(obligations.values()),
            tuple(_step(entry, function.file, *serving[entry.steps[0]]) for entry in entries),
            patch,
            opaque_after=sum(is_opaque(chain.leap_after) for chain in chains),
            withdrawn=sum(chain.withdrawn for chain in chains),
            warnings=tuple(
                dict.fromkeys([*function.warnings, *(chain.skipped for chain in chains if chain.is_bug)])
            ),
        )
        return Draft(function, chains, entries, result)

    def without(self, steps: Collection[Step], why: str) -> Draft:
        return Draft.of(self.function, [chain.without(steps, why) for chain in self.chains])


def file_patches(program: Program, patches: Mapping[str, FunctionPatch]) -> dict[str, FilePatch]:
    """From the patches of functions, by name, that of each file which gains steps."""
    by_file: dict[str, dict[Function, FunctionPatch]] = {}
    for name, patch in patches.items():
        file, function = program.definition(name)
        if function and patch.splices:
            by_file.setdefault(file, {})[function] = patch
    return {file: FilePatch(program.source(file), own) for file, own in by_file.items()}


def _obligation(chain: Chain, number: int, ids: dict[Fact, int]) -> ObligationRecord:
    query, at = chain.vc.query, chain.vc.locate(chain.obligation)
    return ObligationRecord(
        number,
        query.function,
        at.file,
        at.line,
        chain.obligation.message,
        chain.leap_before,
        chain.leap_after,
        str(query.log.backend),
        chain.skipped,
        [_fact(fact, ids[fact], chain) for fact in chain.facts],
        dict(roles(chain.derivation)) if chain.derivation else {},
    )


def _fact(fact: Fact, number: int, chain: Chain) -> FactRecord:
    assert chain.derivation is not None
    used = uses(chain.derivation, fact.inference)
    return FactRecord(
        id=number,
        text=fact_text(chain, fact),
        quantifier=fact.qid,
        source=fact.reason.kind,
        reason=fact.reason.item or fact.reason.phrase,
        reason_line=fact.reason.line,
        categories=list(used),
        nodes=list(used.values()),
        status=chain.facts[fact].status,
        why=chain.facts[fact].why,
    )


def _step(entry: Entry, file: str, chain: Chain, obligation: ObligationRecord) -> StepRecord:
    """A case split, a snapshot or a subgoal stands for the facts that it leads to."""
    step, records = entry.steps[0], dict(zip(chain.facts, obligation.facts, strict=True))
    led_to = dict.fromkeys(step.facts or [fact for inner in walk([step]) for fact in inner.facts])
    facts = [records[fact] for fact in led_to if fact in records] or obligation.facts
    return StepRecord(
        entry.kind,
        entry.heading,
        file,
        0,
        obligation.id,
        obligation.line,
        [fact.id for fact in facts],
        sorted({node for fact in facts for node in fact.nodes}),
        Category.QUANTIFIER if step.facts else _WITHOUT_FACTS.get(entry.kind, Category.QUANTIFIER),
    )
