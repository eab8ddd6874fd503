"""Whether a postcondition is weak or tight. Search only suggests: each verdict rests on a Verus proof."""

from dataclasses import dataclass
from enum import StrEnum
from itertools import islice

from vcot_lift.evaluate.values import Values
from vcot_lift.spec import probes
from vcot_lift.spec.adversaries import Candidates
from vcot_lift.spec.engine import Contract, Engine
from vcot_lift.spec.suite import Case
from vcot_lift.spec.target import SpecTarget
from vcot_lift.spec.values import size

_CLAIMS = 5


class Strength(StrEnum):
    """Whether a postcondition accepts a wrong output, fixes the output, or neither was proved."""

    WEAK = "weak"
    TIGHT = "tight"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Weakness:
    """A valid input, the function's output, and another output that the postcondition accepts."""

    input: Values
    output: Values
    accepted: Values
    source: str
    lemma: str
    """What Verus proved: that the contract holds of `input` and `accepted`."""


@dataclass(frozen=True)
class Ruling:
    verdict: Strength
    reason: str
    witness: Weakness | None = None


def judge(engine: Engine, contract: Contract, found: Candidates) -> Ruling:
    """`found` has at least one case, and its smallest first."""
    target = engine.target
    real = {case: contract.post(case.input + (case.output or ())) for case in found}
    if broken := next((case for case, holds in real.items() if holds is False), None):
        call = f"{target.inputs.to_rust(broken.input)} gives {target.outputs.to_rust(broken.output or ())}"
        return Ruling(Strength.UNKNOWN, f"the function breaks its postcondition: {call}")
    witnesses = likely_witnesses(target, contract, found)
    # Tightness says nothing unless some input is valid and has an accepted output.
    inhabited = {
        f"vcot_valid_{n}": probes.claim(
            target, f"vcot_valid_{n}", case.input, None if real[case] else case.output
        )
        for n, case in enumerate(islice(found, _CLAIMS if contract.fixes_output else 0))
    }
    claims = inhabited | {name: witness.lemma for name, witness in witnesses.items()}
    proved = engine.ask(claims).proved if claims else frozenset()
    if proved and contract.is_recursive:
        for doubt in engine.runner.ghost_dependencies.doubts_about_definitions(target):
            return Ruling(Strength.UNKNOWN, f"a spec function is not known to terminate: {doubt}")
    witness = next((witness for name, witness in witnesses.items() if name in proved), None)
    return conclude(witness, fixes_output=contract.fixes_output, is_inhabited=bool(proved))


def conclude(witness: Weakness | None, *, fixes_output: bool, is_inhabited: bool) -> Ruling:
    """From what Verus proved: another output, that there is at most one, and that there is at least one."""
    if witness and fixes_output:
        return Ruling(Strength.UNKNOWN, "Verus proves it both weak and tight, so an axiom in use is false")
    if witness:
        return Ruling(Strength.WEAK, "the postcondition accepts another output", witness)
    if fixes_output and is_inhabited:
        return Ruling(Strength.TIGHT, "the postcondition fixes the output")
    if fixes_output:
        return Ruling(Strength.UNKNOWN, "at most one output is accepted, but Verus confirmed no valid input")
    return Ruling(
        Strength.UNKNOWN, "Verus neither confirmed another output nor proved that the postcondition fixes it"
    )


def likely_witnesses(target: SpecTarget, contract: Contract, found: Candidates) -> dict[str, Weakness]:
    """The simplest accepted output of each of the simplest cases. Failing those, undecided outputs."""
    chosen: dict[bool | None, list[tuple[Case, Values]]] = {True: [], None: []}
    for case, wrong in found.items():
        answers = {
            contract.post(case.input + output): output for output in sorted(wrong, key=size, reverse=True)
        }
        for answer, pairs in chosen.items():
            pairs += [(case, answers[answer])] if answer in answers else []
        if len(chosen[True]) == _CLAIMS:
            break
    witnesses: dict[str, Weakness] = {}
    for case, output in (chosen[True] + ([] if contract.fixes_output else chosen[None]))[:_CLAIMS]:
        name = f"vcot_witness_{len(witnesses)}"
        lemma = probes.claim(target, name, case.input, output)
        witnesses[name] = Weakness(case.input, case.output or (), output, found[case][output], lemma)
    return witnesses
