"""VeriScale for one function: expand a suite, attack the postcondition, reduce the suite, and judge."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from vcot_lift.spec import adversaries
from vcot_lift.spec.engine import Engine, execute, why_no_output
from vcot_lift.spec.harness import Harness
from vcot_lift.spec.mutants import mutants
from vcot_lift.spec.reduce import reduced
from vcot_lift.spec.strength import Ruling, Strength, judge
from vcot_lift.spec.suite import Suite

if TYPE_CHECKING:
    from vcot_lift.model.client import Model


@dataclass(frozen=True)
class Stressed:
    """What became of one function. It has no suites if it could not be run."""

    name: str
    line: int
    judgement: Ruling
    full: Suite | None = None
    reduced: Suite | None = None

    @property
    def verdict(self) -> Strength:
        return self.judgement.verdict

    def to_json(self) -> dict[str, Any]:
        result: dict[str, Any] = {"name": self.name, "line": self.line, "verdict": self.verdict}
        result["reason"] = self.judgement.reason
        if self.full and (witness := self.judgement.witness):
            inputs, outputs = self.full.target.inputs, self.full.target.outputs
            result["witness"] = {
                "input": inputs.to_json(witness.input),
                "output": outputs.to_json(witness.output),
                "accepted": outputs.to_json(witness.accepted),
                "source": witness.source,
                "lemma": witness.lemma,
            }
        if self.full and self.reduced:
            result |= {"full_suite": self.full.counts(), "reduced_suite": self.reduced.counts()}
        return result


def stress_function(engine: Engine, model: Model | None) -> Stressed:
    target = engine.target
    contract = engine.contract()
    specifications = {adversaries.OWN: contract.post}
    seeds, programs = list(contract.suggestions), mutants(target, engine.random)
    if model:
        from vcot_lift.spec.red_team import red_team

        attack = red_team(engine, contract, model)
        seeds += attack.seeds
        programs += attack.programs
        specifications |= attack.specifications
    with Harness(engine.runner, target, programs) as harness:
        cases = engine.cases(contract.pre, seeds)
        outcomes = execute(harness, cases, harness.others)
    names = [program.description for program in harness.others]
    found = adversaries.candidates(engine, contract, outcomes, names)
    if not adversaries.retain(found, specifications):
        adversaries.retain(found, adversaries.weakened(contract.post))
    judgement = judge(engine, contract, found) if found else Ruling(Strength.UNKNOWN, why_no_output(cases))
    suite = Suite(target, cases, names, engine.runner.crate.root)
    return Stressed(target.name, target.line, judgement, suite, reduced(suite))
