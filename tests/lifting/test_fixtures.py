"""Every fixture is lifted twice: from its capture with the packaged Z3, and with the real Verus."""

import lzma
import re
from pathlib import Path

import pytest

import vcot_lift
from vcot_lift.files import read_text

FIXTURES = Path(__file__).parents[2] / "fixtures"

STEPS = {
    "attributes.rs": ["proof_decl! { let ghost mid_v = v@; }", "assert(v@[1] == 2);"],
    "breaking.rs": ["assert(slots@[at as int] < 100); // by the precondition"],
    "choice.rs": ["assert(in_range(links) && links.len() == n); // by how it was chosen"],
    "clamp.rs": [
        "let ghost old_levels = levels@;",
        "assert forall|k: int| 0 <= k < i + 1 implies #[trigger] levels@[k] <= ceiling by {",
        "assert(old_levels[k] <= ceiling); // by the invariant",
    ],
    "commands.rs": [
        "Command::Append(byte) => { buffer.push(byte);",
        "assert(buffer@[k] == byte); // by axiom_seq_push_index_same",
        "assert(old(buffer)@[k] < 128); // by the definition of is_ascii",
    ],
    "counting.rs": [
        "assert forall|k: int| 0 <= k < i + 1 implies #[trigger] numbers@[k] == k by {",
        "assert(numbers@[k] == i);",
    ],
    "ledger.rs": [
        "let enlarged = accounts.insert(id, accounts[id] + amount);",
        "assert(enlarged.dom() == accounts.dom().insert(id)); // by lemma_map_insert_domain",
    ],
    "modes.rs": ["assert(sides[0] <= 16);", "assert(sides[1] <= 16);"],
    "modules/lib.rs": [
        "assert(sizes@[k] == size);",
        "assert(sizes@[at as int] == 0);",
        "implies crate::bounds::fits(#[trigger] sizes@[k]) by {",
    ],
    "optional.rs": ["let reduced = members(*old(slot)).remove(x);", "assert(!reduced.contains(x));"],
    "prefix.rs": [
        "proof fn lemma_subrange_push(s: Seq<u8>, i: int) requires 0 <= i < s.len(),",
        "ensures s.subrange(0, i).push(s[i]) =~= s.subrange(0, i + 1),",
        "lemma_subrange_push(items@, i as int);",
    ],
    "search.rs": [
        "let k = choose|k: int| 0 <= k < items@.len() && #[trigger] items@[k] == wanted;",
        "assert(items@[k] != wanted); // by the invariant",
        "assert(0 <= i < extended.len() && extended[i] == old_item);",
    ],
    "sets.rs": [
        "assert forall|a: T| #[trigger] reduced.contains(a) == s.contains(a) by {",
        "assert(!to.contains(a)); // by the definition of disjoint",
    ],
    "sorted.rs": ["assert forall|i: int, j: int| 0 <= i <= j < extended.len()", "assert(extended[j] == x);"],
    "stack.rs": ["assert(old(self).items@[k] % 2 == 0); // by the definition of wf"],
    "sum.rs": [
        "assert(s.drop_last()[k] == s[k]);",
        "assert(s.last() >= 0); // by the precondition",
        "assert(sum(s) == sum(s.drop_last()) + s.last()); // by the definition of sum",
        "assert(sum(s.drop_last()) >= 0); // by induction",
    ],
    "swap.rs": ["let ghost mid_v = v@;", "assert(v@[k] == mid_v[k] == old(v)@[k]);"],
    "tail.rs": ["let page: Vec<u8> = zeros(4096);", "assert(page@[4095] == 0); // by axiom_seq_new_index"],
    "traits.rs": ["::below(s[0].rank(), s[2].rank())); // by the contract of transitive"],
}


def only_inserts(original, lifted):
    remaining = iter(lifted)
    return all(character in remaining for character in original)


@pytest.mark.parametrize(("machine", "status"), [("no_verus", "solver-checked"), ("verus", "verified")])
@pytest.mark.parametrize("name", STEPS)
def test_the_lifted_steps(name, machine, status, request):
    request.getfixturevalue(machine)
    lifted = vcot_lift.lift(FIXTURES / name)
    text = " ".join(" ".join(lifted.files.values()).split())
    assert [step for step in STEPS[name] if step not in text] == []
    assert (lifted.status, lifted.summary.steps_withdrawn) == (status, 0)
    skipped = [obligation.function for obligation in lifted.report.obligations if obligation.skipped]
    assert skipped == (["sum::sum"] if name == "sum.rs" else [])  # a spec function is never edited
    assert all(only_inserts(read_text(path), new) for path, new in lifted.files.items())
    assert not re.search(r"\w[!%$?]\w|\$|tmp%", text), "a solver's name"


@pytest.mark.parametrize("name", ["prefix.rs", "commands.rs", "ledger.rs", "sets.rs", "sorted.rs"])
def test_the_leaps_close_and_a_second_lift_adds_nothing(name, verus, tmp_path):
    first = vcot_lift.lift(FIXTURES / name)
    assert first.summary.opaque_before > 0
    (tmp_path / name).write_text(first.text, encoding="utf-8")
    second = vcot_lift.lift(tmp_path / name)
    assert (first.summary.opaque_after, second.summary.opaque_before, second.files) == (0, 0, {})


OWN_VIEW = """use vstd::prelude::*;
verus! {
struct Row { cells: Seq<int> }
impl Row {
    uninterp spec fn view(&self) -> Seq<int>;
}
proof fn ends(row: Row)
    requires forall|i: int| #[trigger] row.view()[i] > 0,
    ensures row.view()[0] + row.view()[1] > 1,
{
}
}
"""


def test_a_view_of_the_programs_own_is_written_with_an_at_sign(verus, tmp_path):
    (path := tmp_path / "row.rs").write_text(OWN_VIEW)
    assert "assert(row@[1] > 0);" in vcot_lift.lift(path).text


def test_each_detail_says_more_than_the_one_before(no_verus):
    lifts = [vcot_lift.lift(FIXTURES / "weight.rs", detail=d) for d in ("outline", "steps", "full")]
    outline, steps, full = (lifted.summary.steps for lifted in lifts)
    assert 0 < outline < steps < full
    assert [lifted.summary.opaque_after for lifted in lifts] == [0, 0, 0]


def test_the_report_traces_each_step(no_verus):
    lifted = vcot_lift.lift(FIXTURES / "clamp.rs")
    report, lines = lifted.report, lifted.text.splitlines()
    facts = {fact.id: fact for obligation in report.obligations for fact in obligation.facts}
    assert report.steps
    for step in report.steps:
        assert step.text.startswith(lines[step.line - 1].strip())
        assert step.source_line == report.obligations[step.obligation].line
        assert set(step.nodes) == {node for fact in step.facts for node in facts[fact].nodes} != set()
    assert sum(report.summary.facts.values()) == len(facts)


def test_other_provers_are_labelled_as_leaves(no_verus):
    report = vcot_lift.lift(FIXTURES / "modes.rs").report
    assert {obligation.leaf for obligation in report.obligations} == {"", "bit_vector", "nonlinear_arith"}


def test_a_selection_lifts_nothing_else(verus):
    root = FIXTURES / "modules/lib.rs"
    lifted = vcot_lift.lift(root, modules=["store::shrink"])
    assert (lifted.status, [path.name for path in lifted.files]) == ("verified", ["shrink.rs"])
    lifted = vcot_lift.lift(FIXTURES / "search.rs", functions=["still_contains"])
    assert {obligation.function for obligation in lifted.report.obligations} == {"search::still_contains"}
    assert "choose|i: int|" in lifted.text
    with pytest.raises(vcot_lift.BadInput, match="nothing about absent"):
        vcot_lift.lift(root, functions=["absent"])


@pytest.mark.parametrize("capture", sorted(FIXTURES.rglob("*.vcot")), ids=lambda path: path.name)
def test_a_capture_names_no_folder_of_its_machine(capture):
    assert not re.search(rb'[" ]/[\w.-]+/', lzma.decompress(capture.read_bytes()))
