"""Tasks cut from lifts give nothing away, and ask for none of the lift's own steps."""

from pathlib import Path

import pytest
from dataset.samples import LEMMAS, RELEASED, ZEROS

import vcot_lift
from vcot_lift.bench.holes import MARKERS, TaskText
from vcot_lift.bench.marking import original_of
from vcot_lift.bench.tasks import cut_tasks
from vcot_lift.dataset.inputs import SourceFile

FIXTURES = Path(__file__).parents[2] / "fixtures"
ZERO = (RELEASED / "dataset/lifted/zero.rs").read_text()


def tasks_of(text, **options):
    return {task.id: task for task in cut_tasks(SourceFile("a.rs", text), 0, **options)}


def refusal(task, completion):
    return original_of(TaskText(task.text, task.reference), completion)[1]


def test_a_cut_invariant_takes_the_lifts_steps_and_ghosts_along():
    tasks = tasks_of(ZERO)
    assert MARKERS["invariant"] in tasks["type/invariant/a_invariant"].text
    for task in tasks.values():
        assert "assert" not in task.text.replace(MARKERS["assertion"], "")
        assert "old_v" not in task.text
        assert "ratio/50" not in task.id or MARKERS["invariant"] not in task.text
        assert refusal(task, ZERO) is None


def test_a_cut_lemma_takes_along_the_steps_that_restate_it():
    restated = "helper(n);\n    assert(total(n) >= n); // by the contract of helper\n}"
    tasks = tasks_of(LEMMAS.replace("helper(n);\n}", restated))
    bare = [task.text for task in tasks.values() if "ensures total(n) >= n" not in task.text]
    assert bare
    assert not any("total(n) >= n" in text for text in bare)


def test_an_authors_program_loses_only_what_is_cut():
    assert "before.push(0)" in tasks_of(ZEROS)["type/invariant/a_invariant"].text
    assert "before" not in tasks_of(ZEROS, lifted=True)["type/invariant/a_invariant"].text


@pytest.mark.parametrize("name", ["clamp", "tail", "prefix", "optional", "commands"])
def test_the_author_need_not_have_any_step_of_todays_lift(no_verus, name):
    own = (FIXTURES / f"{name}.rs").read_text()
    lift = vcot_lift.lift(FIXTURES / f"{name}.rs").text
    for task in tasks_of(lift).values():
        assert refusal(task, own) is refusal(task, lift) is None
        assert MARKERS["invariant"] not in task.text or "by the invariant" not in task.text


@pytest.mark.parametrize(
    ("own", "lift"),
    [
        ("g(x)", "let r: u8 = g(x); assert(r == x); r"),
        ("match x { 0 => g(x), _ => x }", "match x { 0 => { let y = g(x); assert(y == 0); y }, _ => x }"),
        ("if x > 0 { g(x); } x", "if x > 0 { g(x); } else { assert(x == 0); } x"),
        ("if x > 0 { h(x) } x", "if x > 0 { h(x); proof { let y = x; assert(y > 0); } } x"),
        ("assert(x >= 0); x", "assert(x >= 0) by { assert(true); }; x"),
    ],
)
def test_the_room_that_was_made_for_a_step_is_not_asked_for(own, lift):
    def program(body):
        return f"verus! {{ fn f(x: u8) -> (r: u8) ensures r == x {{ {body} }} }}"

    assert original_of(TaskText(program(lift), program(lift)), program(own))[1] is None


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("assert(f(1) == 1);", ""),
        ("proof { called(); }", ""),
        ("proof fn called() ensures false {}", ""),
        ("proof fn even() ensures false { odd(); } proof fn odd() ensures false { even(); }", ""),
        ("ensures r == x", ""),
        ("x }", "assume(false); x }"),
    ],
)
def test_another_style_still_has_to_prove_the_goals(old, new):
    text = """verus! {
        fn f(x: u8) -> (r: u8) ensures r == x { assert(x >= 0); x }
        fn test() { assert(f(1) == 1); proof { called(); } }
        proof fn called() ensures false {}
        proof fn even() ensures false { odd(); } proof fn odd() ensures false { even(); }
    }"""
    restyled = text.replace("assert(x >= 0);", "")
    assert original_of(TaskText(text, text), restyled)[1] is None
    assert original_of(TaskText(text, text), restyled.replace(old, new))[1]
