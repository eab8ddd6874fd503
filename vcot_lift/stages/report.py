"""The report of a lift. It traces every step to its obligation and proof, and accounts for every fact."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, fields
from typing import Literal

from vcot_lift import __version__
from vcot_lift.chain.detail import Detail
from vcot_lift.chain.facts import Fact, Status
from vcot_lift.chain.lifter import Chain
from vcot_lift.chain.lines import Let
from vcot_lift.chain.steps import Step, kind_of, walk
from vcot_lift.chain.writer import fact_text
from vcot_lift.model.usage import Usage
from vcot_lift.proof.abstraction import Role, roles, uses
from vcot_lift.proof.derivation import is_opaque
from vcot_lift.proof.rules import Category
from vcot_lift.stages.draft import Draft, steps_of
from vcot_lift.stages.verdicts import Author, Round, fact_ids
from vcot_lift.verus.sst import position

FORMAT = 1

_WITHOUT_FACTS = {
    "cases": Category.LEMMA,
    "assert": Category.THEORY_LEMMA,
    "forall": Category.QUANTIFIER,
    "choose": Category.QUANTIFIER,
    "call": Category.LEMMA,
}

Assurance = Literal["verified", "solver-checked"]
Justification = Literal["trivial", "normalisation", "reassertion", "definition expansion"]


@dataclass(frozen=True)
class Summary:
    status: Assurance
    obligations: int
    opaque_before: int
    opaque_after: int  # counts those whose leap could not be measured
    skipped: int
    steps: int
    steps_withdrawn: int
    facts: dict[str, int]  # by status

    @staticmethod
    def total(parts: list[Summary]) -> Summary:
        counts = {
            f.name: sum(getattr(part, f.name) for part in parts) for f in fields(Summary) if f.type == "int"
        }
        facts = {str(status): sum(part.facts[status] for part in parts) for status in Status}
        return Summary(status=parts[0].status, facts=facts, **counts)


@dataclass(frozen=True)
class FactRecord:
    id: int
    text: str | None  # in Verus syntax, unless it mentions a value with no name
    quantifier: str
    source: (
        str  # "lemma", "invariant", "precondition", "assertion", "contract", "definition", "goal", "other"
    )
    reason: str
    reason_line: int | None
    categories: list[Category]  # its own, then those of the inferences that rest on it
    nodes: list[int]
    status: Status
    why: str


@dataclass(frozen=True)
class ObligationRecord:
    id: int
    function: str
    file: str
    line: int
    message: str
    leap_before: int | None
    leap_after: int | None
    leaf: str
    skipped: str
    facts: list[FactRecord]
    inferences: dict[Role, int]


@dataclass(frozen=True)
class StepRecord:
    kind: str
    text: str
    file: str
    line: int  # in the lifted file
    obligation: int
    source_line: int  # the obligation's, in the original
    facts: list[int]
    nodes: list[int]
    category: Category
    author: Author = "mechanical"


@dataclass(frozen=True, order=True)
class Measure:
    """One function's lift. Less is better."""

    uncovered: int
    opaque: int
    size: int  # in tokens, with its new lemmas


@dataclass(frozen=True)
class Choice:
    function: str
    chosen: Author
    mechanical: Measure
    model: Measure | None  # the best that passed the gate


@dataclass(frozen=True)
class Removal:
    step: str
    justification: Justification
    confirmed: bool  # otherwise the step stayed


@dataclass(frozen=True)
class ModelRecord:
    id: str
    usage: Usage = field(default_factory=Usage)
    choices: list[Choice] = field(default_factory=list)
    removals: list[Removal] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failure: str = ""


@dataclass(frozen=True)
class Report:
    format: int
    versions: dict[str, str]
    detail: Detail
    summary: Summary
    obligations: list[ObligationRecord]
    steps: list[StepRecord]
    rounds: list[Round] = field(default_factory=list)  # the first is the mechanical lift's
    model: ModelRecord | None = None


def summarise(chains: list[Chain], status: Assurance, withdrawn: int = 0) -> Summary:
    statuses = Counter(fact.status for chain in chains for fact in chain.facts)
    return Summary(
        status=status,
        obligations=len(chains),
        opaque_before=sum(is_opaque(chain.leap_before) for chain in chains),
        opaque_after=sum(is_opaque(chain.leap_after) for chain in chains),
        skipped=sum(bool(chain.skipped) for chain in chains),
        steps=sum(1 for _ in steps_of(chains)),
        steps_withdrawn=withdrawn,
        facts={str(status): statuses[status] for status in Status},
    )


def build_report(draft: Draft, status: Assurance, detail: Detail, z3_version: str) -> Report:
    numbers = fact_ids(draft.chains)
    facts = {fact: _fact(fact, numbers[fact], chain) for chain in draft.chains for fact in chain.facts}
    obligations = {chain: _obligation(chain, n, facts) for n, chain in enumerate(draft.chains)}
    serving = {step: record for chain, record in obligations.items() for step in steps_of([chain])}
    versions = {"vcot-lift": __version__, "verus": draft.program.capture.verus_version, "z3": z3_version}
    steps = [step for file in draft.files for step in _steps(draft, file, serving, facts)]
    summary = summarise(draft.chains, status, draft.withdrawn)
    return Report(FORMAT, versions, detail, summary, list(obligations.values()), steps)


def locate(chain: Chain) -> tuple[str, int]:
    """Where an obligation is: at its invariant or postcondition if it has one, else at its statement."""
    places = []
    with suppress(Exception):  # a body that we cannot read must not cost the report
        if (body := chain.body) and (site := body.site(chain.obligation)):
            places = [at for at in (site.clause, site.at) if body.offset(at) is not None]
    at = next(iter(places), None) or position(chain.obligation.query.span)
    return (at.file, at.line) if at else ("", 0)


def _obligation(chain: Chain, number: int, facts: dict[Fact, FactRecord]) -> ObligationRecord:
    return ObligationRecord(
        number,
        chain.obligation.query.function,
        *locate(chain),
        chain.obligation.message,
        chain.leap_before,
        chain.leap_after,
        chain.leaf,
        chain.skipped,
        [facts[fact] for fact in chain.facts],
        dict(roles(chain.derivation)) if chain.derivation else {},
    )


def _fact(fact: Fact, number: int, chain: Chain) -> FactRecord:
    assert chain.derivation is not None
    used = uses(chain.derivation, fact.inference)
    return FactRecord(
        id=number,
        text=fact_text(fact),
        quantifier=fact.qid,
        source=fact.reason.kind,
        reason=fact.reason.item or fact.reason.phrase,
        reason_line=fact.reason.line,
        categories=list(used),
        nodes=list(used.values()),
        status=fact.status,
        why=fact.why,
    )


def _steps(
    draft: Draft, file: str, serving: dict[Step, ObligationRecord], facts: dict[Fact, FactRecord]
) -> list[StepRecord]:
    edited = draft.files[file]
    headers: dict[object, tuple[int, str]] = {}
    line, counted = 1, 0
    for span, owner in edited.spans:
        line, counted = line + edited.text.count("\n", counted, span.start), span.start
        first, text = headers.get(owner, (line, ""))
        if not text or edited.text.startswith("implies", span.start):
            headers[owner] = first, f"{text} {edited.text[span.start : span.end]}".strip()
    records = []
    for owner, (line, text) in headers.items():
        step = owner.users[0] if isinstance(owner, Let) else owner
        assert isinstance(step, Step)
        kind = "let" if isinstance(owner, Let) else kind_of(step)
        # A case split, a snapshot or a subgoal stands for the facts that it leads to.
        own = [
            facts[f]
            for f in dict.fromkeys(step.facts or [f for s in walk([step]) for f in s.facts])
            if f in facts
        ]
        own = own or serving[step].facts
        category = Category.QUANTIFIER if step is not owner or step.facts else _WITHOUT_FACTS[kind]
        nodes = sorted({node for fact in own for node in fact.nodes})
        records.append(
            StepRecord(
                kind,
                text,
                file,
                line,
                serving[step].id,
                serving[step].line,
                [f.id for f in own],
                nodes,
                category,
            )
        )
    return records
