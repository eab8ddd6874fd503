"""The whole text of each lift, from the captures of both releases.

After a change that is meant, `vcot-lift lift fixtures/NAME -o tests/lifting/expected/NAME`, run without
Verus, writes the new text.
"""

from pathlib import Path

import pytest
from captured import FIXTURES

import vcot_lift

EXPECTED = Path(__file__).parent / "expected"
NEWER = "verus-0.2026.08.15"
NAMES = [
    "clamp.rs",
    "closures.rs",
    "counting.rs",
    "nibbles.rs",
    "occurrences.rs",
    "prefix.rs",
    "reaching.rs",
    "revealed.rs",
    "stock.rs",
    "weight.rs",
]


def outcome(lifted):
    return lifted.status, lifted.summary.opaque_after, lifted.summary.steps_withdrawn, lifted.report.warnings


@pytest.mark.parametrize("name", NAMES)
def test_the_lifted_text(name, no_verus):
    lifted = vcot_lift.lift(FIXTURES / name)
    assert lifted.text == (EXPECTED / name).read_text()
    assert outcome(lifted) == ("solver-checked", 0, 0, [])


@pytest.mark.parametrize("name", NAMES)
def test_the_lifted_text_on_the_newer_release(name, no_verus):
    """Its vstd has renamed the axioms of `Seq`. A program has a text of its own only if more differs."""
    own = EXPECTED / NEWER / name
    expected = (own if own.exists() else EXPECTED / name).read_text().replace("axiom_seq_", "lemma_seq_")
    lifted = vcot_lift.lift(FIXTURES / NEWER / name)
    assert lifted.report.versions["verus"].startswith("0.2026.08.15")
    assert lifted.text == expected
    assert outcome(lifted) == ("solver-checked", 0, 0, [])


@pytest.mark.parametrize("name", NAMES)
def test_verus_accepts_every_step(name, verus):
    lifted = vcot_lift.lift(FIXTURES / name)
    assert lifted.files and outcome(lifted) == ("verified", 0, 0, [])


def test_the_count_after_is_an_estimate_unless_it_is_remeasured(verus):
    reports = [vcot_lift.lift(FIXTURES / "weight.rs", remeasure=wanted).report for wanted in (False, True)]
    assert [(report.estimated, report.summary.opaque_after) for report in reports] == [(True, 0), (False, 0)]


def test_no_lemma_rests_on_the_definition_of_its_argument(verus, tmp_path):
    (path := tmp_path / "framed.rs").write_text("""use vstd::prelude::*;
verus! {
uninterp spec fn header(body: Seq<u8>) -> Seq<u8>;
spec fn framed(body: Seq<u8>) -> Seq<u8> { header(body) + body }
proof fn unframe(body: Seq<u8>) {
    assert(body =~= framed(body).subrange(header(body).len() as int, framed(body).len() as int));
}
}""")
    lifted = vcot_lift.lift(path)
    assert "by axiom_seq_add_index2" in lifted.text.replace("lemma_seq_", "axiom_seq_")
    assert outcome(lifted) == ("verified", 0, 0, [])


def test_a_layout_and_a_recursive_method_of_a_trait_give_no_warning(verus, tmp_path):
    (path := tmp_path / "each.rs").write_text("""use vstd::prelude::*;
verus! {
global size_of usize == 8;
pub trait Sized2 { spec fn size(&self, s: Seq<u8>) -> nat; }
pub struct Each;
impl Sized2 for Each {
    open spec fn size(&self, s: Seq<u8>) -> nat decreases s.len() {
        if s.len() == 0 { 0 } else { 1 + self.size(s.drop_last()) }
    }
}
proof fn counts(each: Each, s: Seq<u8>) ensures each.size(s) == s.len() decreases s.len() {
    if s.len() > 0 { counts(each, s.drop_last()); }
}
}
""")
    lifted = vcot_lift.lift(path)
    assert "// by induction" in lifted.text
    assert outcome(lifted) == ("verified", 0, 0, [])
