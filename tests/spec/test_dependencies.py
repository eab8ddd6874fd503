import pytest
from spec_logs import FIXTURES, RELEASES, doubts_run, stored_run

from vcot_lift.edit.patch import Patch
from vcot_lift.spec.dependencies import Dependencies, skipping
from vcot_lift.spec.target import SpecTarget, select
from vcot_lift.verus.syntax import Source

FAILING = "`failing` at doubts.rs:16 does not verify: postcondition not satisfied"
LIAR = "`echo` at doubts.rs:49 does not verify: postcondition not satisfied"
DOUBTS = {
    "sound": [],
    "via_callee": [FAILING],
    "via_value": [FAILING],
    "via_lemma": ["`false_lemma` at doubts.rs:22 does not verify: postcondition not satisfied"],
    "via_axiom": ["`given` at doubts.rs:26 is assumed without proof"],
    "via_macro": ["`hidden` at doubts.rs:30 uses `assume` or `admit`"],
    "via_assume": ["`via_assume` at doubts.rs:34 uses `assume` or `admit`"],
    "via_invariant": [
        "`via_invariant` at doubts.rs:36 does not verify: invariant not satisfied at end of loop body"
    ],
    "via_trait": [LIAR],
    "via_dyn": [LIAR],
    "via_broadcast": ["`all_small` at doubts.rs:67 is assumed without proof"],
}


@pytest.fixture(params=[*RELEASES, "live"])
def dependencies(request):
    if request.param != "live":
        return Dependencies(stored_run("doubts", request.param))
    request.getfixturevalue("verus")
    return Dependencies(doubts_run())


def test_whatever_is_failing_or_assumed_under_a_function_is_named(dependencies):
    source = Source((FIXTURES / "doubts.rs").read_text())
    targets = {name: SpecTarget(source, select(source, name)[0]) for name in [*DOUBTS, "via_definition"]}
    assert {name: dependencies.doubts(targets[name]) for name in DOUBTS} == DOUBTS
    assert dependencies.doubts_about_definitions(targets["via_callee"]) == []
    assert dependencies.doubts_about_definitions(targets["via_definition"]) == [
        "`endless` at doubts.rs:60 does not verify: could not prove termination"
    ]


def test_only_proofs_that_verus_would_check_are_skipped():
    text = "verus! { %sfn a() {} spec fn b() {} #[verifier::external] fn c() {} axiom fn d(); } fn e() {}"
    source = Source(text % "")
    assert Patch(source.text, skipping(source.functions)).text == text % "#[verifier::external_body] "
