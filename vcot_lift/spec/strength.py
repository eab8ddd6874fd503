"""Whether a postcondition is weak or tight. Search only suggests: each verdict rests on a Verus proof."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from itertools import islice

from vcot_lift.spec import probes
from vcot_lift.spec.adversaries import Candidates
from vcot_lift.spec.engine import Contract, Engine
from vcot_lift.spec.suite import Case
from vcot_lift.spec.target import Target
from vcot_lift.spec.values import Values, size

_CLAIMS = 5


class Strength(StrEnum):
    """Whether a postcondition accepts a wrong output, fixes the output, or neither was proved."""

    WEAK = "weak"
    TIGHT = "tight"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Witness:
    """A valid input, the function's output, and another output that the postcondition accepts."""

    input: Values
    output: Values
    accepted: Values
    source: str
    lemma: str
    """What Verus proved: that the contract holds of `input` and `accepted`."""


@dataclass(frozen=True)
class Judgement:
    verdict: Strength
    reason: str
    witness: Witness | None = None


def judge(engine: Engine, contract: Contract, found: Candidates) -> Judgement:
    """`found` has at least one case, and its smallest first."""
    target = engine.target
    real = {case: contract.post(case.input + (case.output or ())) for case in found}
    if broken := next((case for case, holds in real.items() if holds is False), None):
        call = f"{target.inputs.to_rust(broken.input)} gives {target.outputs.to_rust(broken.output or ())}"
        return Judgement(Strength.UNKNOWN, f"the function breaks its postcondition: {call}")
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
            return Judgement(Strength.UNKNOWN, f"a spec function is not known to terminate: {doubt}")
    witness = next((witness for name, witness in witnesses.items() if name in proved), None)
    return conclude(witness, fixes_output=contract.fixes_output, is_inhabited=bool(proved))


def conclude(witness: Witness | None, *, fixes_output: bool, is_inhabited: bool) -> Judgement:
    """From what Verus proved: another output, that there is at most one, and that there is at least one."""
    if witness and fixes_output:
        return Judgement(Strength.UNKNOWN, "Verus proves it both weak and tight, so an axiom in use is false")
    if witness:
        return Judgement(Strength.WEAK, "the postcondition accepts another output", witness)
    if fixes_output and is_inhabited:
        return Judgement(Strength.TIGHT, "the postcondition fixes the output")
    if fixes_output:
        return Judgement(
            Strength.UNKNOWN, "at most one output is accepted, but Verus confirmed no valid input"
        )
    return Judgement(
        Strength.UNKNOWN, "Verus neither confirmed another output nor proved that the postcondition fixes it"
    )


def likely_witnesses(target: Target, contract: Contract, found: Candidates) -> dict[str, Witness]:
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
    witnesses: dict[str, Witness] = {}
    for case, output in (chosen[True] + ([] if contract.fixes_output else chosen[None]))[:_CLAIMS]:
        name = f"vcot_witness_{len(witnesses)}"
        lemma = probes.claim(target, name, case.input, output)
        witnesses[name] = Witness(case.input, case.output or (), output, found[case][output], lemma)
    return witnesses
