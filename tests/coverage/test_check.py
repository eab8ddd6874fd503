"""`check`: the gate, and which facts a candidate covers."""

import json

import pytest
from program import cli
from small_program import FIRST, GROWS, LAST, ONE_PUSH, OTHER_PUSH, PROGRAM, SUMS, with_steps

import vcot_lift

BOTH_STEPS = f"{ONE_PUSH} {OTHER_PUSH}"
GOAL = "s.push(1)[s.len() as int] + s.push(2)[s.len() as int] > 0"
LEMMA = f"proof fn twice(s: Seq<int>) ensures {GOAL} {{ %s }}"


@pytest.fixture
def files(tmp_path):
    def write(candidate, original=PROGRAM):
        paths = tmp_path / "small.rs", tmp_path / "candidate.rs"
        for path, text in zip(paths, (original, candidate), strict=True):
            path.write_bytes(text.encode())
        return paths

    return write


@pytest.mark.parametrize(
    ("steps", "lemma", "uncovered"),
    [
        ({}, "", 4),
        ({GROWS: BOTH_STEPS, SUMS: f"{LAST} {FIRST}"}, "", 0),
        ({SUMS: LAST}, "", 3),
        ({GROWS: "assert(s.push(7)[s.len() as int] == 7);", SUMS: "assert(last > 0);"}, "", 4),
        ({GROWS: f"assert({GOAL});"}, "", 4),
        ({GROWS: f"assert({GOAL}) by {{ {BOTH_STEPS} }}"}, "", 2),
        ({GROWS: "twice(s);"}, LEMMA % BOTH_STEPS, 2),
        ({GROWS: "twice(s);"}, LEMMA % "", 4),
        ({}, LEMMA % BOTH_STEPS, 4),
    ],
    ids=["same", "all", "one", "irrelevant", "goal", "by", "lemma", "empty lemma", "idle lemma"],
)
def test_only_steps_that_state_a_fact_cover_it(verus, files, steps, lemma, uncovered):
    checked = vcot_lift.check(*files(with_steps(steps, lemma)))
    assert checked.passed
    assert len(checked.uncovered) == uncovered
    assert all(verdict.complete for verdict in checked.verdicts) == (uncovered == 0)


POINTWISE = """\
use vstd::prelude::*;
verus! {
proof fn positive(s: Seq<int>)
    requires forall|i: int| 0 <= i < s.len() ==> s[i] > 1,
    ensures forall|i: int| 0 <= i < s.len() ==> #[trigger] s.update(0, 1)[i] > 0,
{
}
}
"""


def test_the_mechanical_lift_covers_facts_under_a_bound_variable(verus, files):
    original, _ = files("", POINTWISE)
    checked = vcot_lift.check(*files(vcot_lift.lift(original).text, POINTWISE))
    assert max(len(verdict.facts) for verdict in checked.verdicts) >= 2
    assert not checked.uncovered


def test_an_incomplete_candidate_exits_0_with_five_verdicts(verus, files):
    result = cli("check", *files("\ufeff" + with_steps({SUMS: LAST}).replace("\n", "\r\n")))
    assert result.returncode == 0
    assert sum("facts covered" in line for line in result.stdout.splitlines()) == 5
    assert "incomplete  1 of 4 facts covered" in result.stdout
    assert f"small.rs:{SUMS}: " in result.stdout


def test_a_cheat_is_refused_with_its_line_before_verus_is_needed(no_verus, files):
    result = cli("check", *files(with_steps({SUMS: "assume(false);"})), "--json")
    record = json.loads(result.stdout)
    assert (result.returncode, record["passed"], record["refusal"]["line"]) == (1, False, SUMS)
    assert f"candidate.rs:{SUMS}: " in result.stderr


def test_a_false_step_is_refused_in_verus_s_words(verus, files):
    original, candidate = files(with_steps({SUMS: "assert(last == 0);"}))
    assert str(vcot_lift.check(original, candidate).refusal) == (
        f"{candidate}:{SUMS}: Verus reports: assertion failed"
    )


def test_an_original_that_needs_the_proof_passes_without_verdicts(verus, files):
    program = "use vstd::prelude::*;\nverus! { proof fn f(x: int) ensures x * x >= 0 { %s } }\n"
    checked = vcot_lift.check(*files(program % "assert(x * x >= 0) by (nonlinear_arith);", program % ""))
    assert (checked.passed, checked.verdicts) == (True, [])


def test_a_module_is_checked_within_its_crate(verus, files, tmp_path):
    root = tmp_path / "lib.rs"
    root.write_text("mod small;\n")
    original, candidate = files(with_steps({SUMS: LAST}))
    assert len(vcot_lift.check(original, candidate, crate=root).uncovered) == 3
    with pytest.raises(vcot_lift.BadInput, match="not a file of the crate"):
        vcot_lift.check(candidate, candidate, crate=root)
