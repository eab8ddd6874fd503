"""The report of a lift. It traces every step to its obligation and proof, and accounts for every fact."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from vcot_lift.argue.detail import Detail
from vcot_lift.argue.facts import Status
from vcot_lift.coverage.completeness import Author, Round
from vcot_lift.model.usage import Usage
from vcot_lift.solve.abstraction import Role
from vcot_lift.solve.rules import Category

FORMAT = 1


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


@dataclass(frozen=True)
class FactRecord:
    id: int
    text: str | None  # in Verus syntax, unless it mentions a value with no name
    quantifier: str
    source: str  # "lemma", "invariant", "precondition", "assertion", "contract", "definition" and so on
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
    warnings: list[str] = field(default_factory=list)  # what we did not understand in Verus's logs
    estimated: bool = True  # `opaque_after` is from our own replay, and not from the lifted file's logs
