"""VeriScale's model steps: seeds, a decomposition, candidate specifications and attacks on them."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

from pydantic import BaseModel, Field

from vcot_lift.evaluate.values import Values
from vcot_lift.model.client import Model
from vcot_lift.model.errors import UnreadableReply
from vcot_lift.model.prompts import render
from vcot_lift.spec.engine import Condition, Contract, Engine
from vcot_lift.spec.harness import is_allowed
from vcot_lift.spec.mutants import MAX_MUTANTS, Implementation
from vcot_lift.spec.reduce import MAX_INPUTS

_SEEDS = 30
_EXAMPLES = 6
_SPECIFICATIONS = 3
_PROGRAMS = MAX_INPUTS - MAX_MUTANTS  # So that one input for each always fits a reduced suite.


class Seeds(BaseModel):
    inputs: list[str] = Field(description="Each is a JSON object, written like the examples.")


class Decomposition(BaseModel):
    requirements: list[str] = Field(description="Each is one thing that a correct output must satisfy.")


class Specification(BaseModel):
    clauses: list[str] = Field(description="Each is one Verus expression, without `ensures`.")


class Specifications(BaseModel):
    specifications: list[Specification]


class Attack(BaseModel):
    flaw: str = Field(description="In a few words, what the specification fails to say.")
    body: str = Field(description="The function's body, with its braces.")


class Attacks(BaseModel):
    attacks: list[Attack]


Answer = TypeVar("Answer", bound=BaseModel)


@dataclass
class Offensive:
    """What is usable in the model's answers."""

    seeds: list[Values] = field(default_factory=list)
    specifications: dict[str, Condition] = field(default_factory=dict)
    programs: list[Implementation] = field(default_factory=list)


def red_team(engine: Engine, contract: Contract, model: Model) -> Offensive:
    target, findings = engine.target, Offensive()

    def ask(template: str, schema: type[Answer], program: str, **values: object) -> list[Answer]:
        """The answer, if it can be read. The other steps do not depend on it."""
        with suppress(UnreadableReply):
            return [model.ask(render(template, program=program, name=target.name, **values), schema)]
        return []

    def attack(postconditions: Sequence[Sequence[str]]) -> list[Implementation]:
        texts = [",\n".join(clauses) or "true" for clauses in postconditions]
        answers = ask("spec_attack", Attacks, whole, postconditions=texts, count=_PROGRAMS)
        attacks = [attack for answer in answers for attack in answer.attacks]
        programs = (Implementation(f"red team: {' '.join(a.flaw.split())}", a.body.strip()) for a in attacks)
        return list(dict.fromkeys(filter(is_allowed, programs)))[:_PROGRAMS]

    # Candidate specifications are written without sight of the real one, so that their faults are their own.
    whole, unspecified = target.with_postcondition(target.ensures), target.with_postcondition([])
    for seeds in ask("spec_seeds", Seeds, whole, examples=_examples(engine, contract), count=_SEEDS):
        for text in seeds.inputs:
            with suppress(ValueError, RecursionError):
                findings.seeds.append(target.inputs.from_json(json.loads(text)))
    steps = [
        step for answer in ask("spec_decompose", Decomposition, unspecified) for step in answer.requirements
    ]
    answers = ask("spec_candidates", Specifications, unspecified, requirements=steps, count=_SPECIFICATIONS)
    written = [[c.strip() for c in s.clauses] for a in answers for s in a.specifications[:_SPECIFICATIONS]]
    translated = engine.postconditions(clause for clauses in written for clause in clauses)
    usable = []
    for clauses in written:
        predicates = [holds for clause in clauses if not isinstance(holds := translated[clause], str)]
        if clauses and len(predicates) == len(clauses):
            findings.specifications[f"candidate `{', '.join(clauses)}`"] = Condition(predicates)
            usable.append(clauses)
    own = target.ensures
    findings.programs = attack([own, *usable]) or attack([own[:n] + own[n + 1 :] for n in range(len(own))])
    return findings


def _examples(engine: Engine, contract: Contract) -> str:
    inputs = engine.target.inputs
    samples = [*contract.suggestions, *(engine.generator.seed(inputs) for _ in range(_EXAMPLES))]
    labels = {True: "valid", False: "invalid", None: "undecided"}
    return "\n".join(
        f"{labels[contract.pre(values)]}: {json.dumps(inputs.to_json(values))}" for values in samples
    )
