import pytest
from candidates import candidate_program, path_of

import vcot_lift
from vcot_lift.files import cache_folder
from vcot_lift.lifting.cache import LastLift
from vcot_lift.lifting.confirm import results_of
from vcot_lift.lifting.pipeline import lift_mechanically
from vcot_lift.lifting.request import Request
from vcot_lift.toolchain.run import Crate

FILLS = """
spec fn small(n: int) -> bool { n < 9 }

proof fn first(s: Seq<int>)
    requires s.len() > 0, forall|k: int| 0 <= k < s.len() ==> small(#[trigger] s[k]),
    ensures s.push(0)[0] < 10,
{
}

proof fn second(s: Seq<int>)
    ensures s.push(1).push(2)[s.len() as int] > 0,
{
}
"""


def lift(path, body=FILLS):
    """The lift, and the functions whose proofs were read."""
    path.write_text(f"use vstd::prelude::*;\nverus! {{{body}}}\n")
    messages = []
    lifted = vcot_lift.lift(path, cache=True, progress=messages.append)
    return lifted, {message.rpartition("::")[2] for message in messages if message.startswith("Reading")}


def test_only_what_changed_is_lifted_again(verus, tmp_path):
    cold, read = lift(path := tmp_path / "a.rs")
    assert read == {"first", "second"}
    warm, read = lift(path)
    assert (warm.text, warm.summary, read) == (cold.text, cold.summary, set())
    edited, read = lift(path, FILLS.replace("push(2)", "push(3)"))
    assert (edited.text, read) == (cold.text.replace("push(2)", "push(3)"), {"second"})
    assert lift(path, FILLS.replace("n < 9", "n < 8"))[1] == {"first", "second"}
    assert warm.report == cold.report


def test_a_function_that_has_moved_keeps_its_steps_and_has_its_new_lines(verus, tmp_path):
    lift(path := tmp_path / "a.rs")
    moved, read = lift(path, FILLS.replace("proof fn first", "\n\nproof fn first"))
    assert (moved.report, read) == (vcot_lift.lift(path).report, set())


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:-9],
        lambda text: "[1]",
        lambda text: text.replace("assert(", "assume("),
        lambda text: text.replace("assert(", "assert(false && "),
    ],
)
def test_a_damaged_cache_changes_nothing(verus, tmp_path, damage):
    cold, _ = lift(path := tmp_path / "a.rs")
    (stored,) = cache_folder().glob("lifts-*/*")
    stored.write_text(damage(stored.read_text()))
    again, read = lift(path)
    assert (again.text, read) == (cold.text, {"first", "second"})


def test_results_are_kept_whole_for_the_same_text_and_tools(no_verus):
    request = Request(Crate(path_of("original")))
    results = results_of(lift_mechanically(request, None, None).drafts)

    def last(name="original", z3="1"):
        return LastLift(candidate_program(name), request, z3)

    last().keep(results)
    assert list(last().results.values()) == results
    assert last(z3="2").results == last("complete").results == {}
