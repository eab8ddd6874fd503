"""Scoring another implementation or specification against a suite."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from vcot_lift.spec.engine import Contract, Engine
from vcot_lift.spec.harness import Harness
from vcot_lift.spec.suite import Case
from vcot_lift.spec.target import SpecTarget


@dataclass(frozen=True)
class Tally:
    """How one kind of test went. An undecided test has neither passed nor failed."""

    passed: int
    failed: int
    undecided: int
    first_failure: str | None


@dataclass(frozen=True)
class Score:
    """The tally of each kind of test on one function."""

    name: str
    tests: dict[str, Tally]

    @property
    def failed(self) -> bool:
        return any(tally.failed for tally in self.tests.values())

    @property
    def passed(self) -> bool:
        """Whether every test was decided, and none failed."""
        return not any(tally.failed or tally.undecided for tally in self.tests.values())


def score_function(engine: Engine, cases: Sequence[Case], *, code: bool, spec: bool) -> Score:
    target, tests = engine.target, {}
    if code:
        expected = [case for case in cases if case.output is not None]
        with Harness(engine.runner, target, []) as harness:
            (outcomes,) = harness.run([harness.real], [case.input for case in expected])
        pairs = zip(expected, outcomes, strict=True)
        tests["outputs_matched"] = _tally(target, ((got == case.output, case, got) for case, got in pairs))
    if spec:
        tests |= score_contract(target, engine.contract(), cases)
    return Score(target.name, tests)


def score_contract(target: SpecTarget, contract: Contract, cases: Sequence[Case]) -> dict[str, Tally]:
    expected = [(case, case.output) for case in cases if case.output is not None]
    unexpected = [(case, adversary.output) for case in cases for adversary in case.unexpected]
    tests = {}
    for name, valid in (("valid_inputs_accepted", True), ("invalid_inputs_rejected", False)):
        tests[name] = _tally(
            target, ((contract.pre(c.input), c, None) for c in cases if c.valid is valid), valid
        )
    for name, group in (("outputs_accepted", expected), ("unexpected_outputs_rejected", unexpected)):
        tests[name] = _tally(
            target, ((contract.post(c.input + o), c, o) for c, o in group), group is expected
        )
    return tests


def _tally(
    target: SpecTarget, results: Iterable[tuple[bool | None, Case, object]], wanted: bool = True
) -> Tally:
    answers = list(results)
    failures = [(case, output) for answer, case, output in answers if answer is (not wanted)]
    undecided = sum(answer is None for answer, _, _ in answers)
    example = None
    for case, output in failures[:1]:
        shown = target.outputs.to_rust(output) if isinstance(output, tuple) else output
        example = target.inputs.to_rust(case.input) + f" with {shown}" * (output is not None)
    return Tally(len(answers) - len(failures) - undecided, len(failures), undecided, example)
