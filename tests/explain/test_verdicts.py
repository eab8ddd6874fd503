"""Answers that people act on: what can be deleted, what is proved, and what is taken on trust."""

import re

import pytest

import vcot_lift
from vcot_lift.edit.removal import without
from vcot_lift.toolchain.run import Crate, run_verus
from vcot_lift.verus.syntax import Source
from vcot_lift.verus.syntax.hints import hints


def statuses(explanation):
    return {function.name: function.status for function in explanation.functions}


@pytest.mark.parametrize("name", ["side_effects.rs", "for_bound.rs", "string_literals.rs"])
def test_a_hint_is_removable_just_if_verus_accepts_the_file_without_it(verus, explained, program, name):
    path = program(name)
    source = Source(path.read_text())
    for hint, entry in zip(hints(source), explained(name).hints, strict=True):
        if not entry.text.startswith("#[cfg"):
            run = run_verus(verus, Crate(path), texts={path: without(source, [hint])}, timeout=120)
            assert entry.verdict != "unknown" and (entry.verdict == "removable") == run.verified, entry


def test_invariants_that_an_inferred_one_needs_are_used(no_verus, program):
    program("for_bound.rs.vcot")
    explanation = vcot_lift.explain_program(program("for_bound.rs"))
    assert [hint.verdict for hint in explanation.hints] == ["used", "used"]


def test_only_the_spare_literal_is_removable(explained):
    reveals = [hint for hint in explained("string_literals.rs").hints if hint.kind == "reveal"]
    assert [hint.text for hint in reveals if hint.verdict != "used"] == ['reveal_strlit("spare");']


def test_an_induction_rests_on_its_call(explained):
    explanation = explained("induction.rs")
    assert [hint.verdict for hint in explanation.hints if hint.kind == "call"] == ["used"]
    assert all(obligation.traced for obligation in explanation.obligations)
    assert "comes_from_a_part(j + 1, n);" in {c.text for o in explanation.obligations for c in o.rests_on}


def test_a_method_that_breaks_its_traits_contract_fails(explained):
    explanation = explained("trait_method.rs")
    assert statuses(explanation) == {"A::reset": "failed"}
    assert [obligation.status for obligation in explanation.obligations] == ["failed"]


def test_a_transition_that_breaks_an_invariant_fails(explained):
    unproved = {name: s for name, s in statuses(explained("state_machine.rs")).items() if s != "proved"}
    assert unproved == {"Pool::State::give_back_ok": "failed"}


def test_the_user_of_a_broken_state_machine_is_conditional(explained):
    assert statuses(explained("tokens.rs"))["observer"] == "conditional"


def test_doubt_reaches_callers_by_every_route(explained):
    explanation = explained("callers.rs")
    names = set(re.findall(r"\b(?:proved|failed|conditional)_\w+", explanation.sources["callers.rs"]))
    expected = {name: name.partition("_")[0] for name in names}
    expected["Law::conditional_default"] = expected.pop("conditional_default")
    assert statuses(explanation) == expected | {"Good::law": "proved", "Bad::law": "failed"}


def test_an_error_that_stops_verus_leaves_nothing_proved_by_what_it_skipped(explained):
    explanation = explained("stops.rs")
    assert statuses(explanation) == {"b::broken": "failed", "a::user": "conditional"}


def test_from_a_capture_what_only_verus_can_judge_is_unknown(no_verus, program):
    program("side_effects.rs.vcot")
    explanation = vcot_lift.explain_program(program("side_effects.rs"))
    assert [hint.text for hint in explanation.hints if hint.verdict == "removable"] == ["assert(x != 0);"]
    verdicts = {hint.text: hint.verdict for hint in explanation.hints}
    assert verdicts["wide(big);"] == verdicts["assert(base() == base());"] == "unknown"
    assert verdicts["reveal_with_fuel(power, 4);"] == "used"


def test_trust_is_followed_by_every_route(explained):
    trusted = {f.name: [cited.text for cited in f.trusted] for f in explained("trust_routes.rs").functions}
    assert trusted["via_a"] == ["A::law(x);"]
    assert trusted["via_b"] == ["admit();"]
    assert trusted["via_inner"] == ["inner(x);"]
    assert [text.partition("(")[0] for text in trusted["via_value"]] == ["fn lies"]


def test_vacuity_is_found_in_a_branch_and_a_loop(explained):
    warned = {w.function: [cause.text for cause in w.causes] for w in explained("vacuity.rs").warnings}
    assert list(warned) == ["clash", "poll", "poll_if", "poll_all", "unguarded", "free_lunch"]
    assert warned["poll_if"] == warned["poll_all"] == ["read_port()"]


def test_a_dead_end_is_told_from_a_refuted_branch(explained):
    explanation = explained("branches.rs")
    expected = re.findall(r"fn (vacuous_\w+)", explanation.sources["branches.rs"])
    assert [warning.function for warning in explanation.warnings] == expected


@pytest.mark.parametrize(
    "function",
    [
        "fn f() { for i in 0..9 { proof { wide(i); } let j = 2_000_000_000 + i * 100_000_000; } }",
        "proof fn f() { let s: Seq<_> = Seq::empty(); of_bytes(s); }",
        "proof fn f() { let x = any(1); wide(x); }",
    ],
)
def test_a_hint_that_the_compiler_needs_is_used(verus, program, function):
    text = f"""use vstd::prelude::*;
verus! {{
proof fn wide(x: u64) {{}}
proof fn of_bytes(s: Seq<u8>) {{}}
uninterp spec fn any<T>(n: int) -> T;
{function}
}}"""
    explanation = vcot_lift.explain_program(program("needed.rs", text))
    assert explanation.verified and [hint.verdict for hint in explanation.hints] == ["used"]


def test_methods_that_verus_gives_one_name_are_told_apart(explained):
    found = [
        (function.name, function.line, function.status) for function in explained("namesakes.rs").functions
    ]
    assert found == [
        ("Both::size", 7, "proved"),
        ("Both::size", 10, "failed"),
        ("small", 12, "proved"),
        ("large", 13, "conditional"),
    ]
