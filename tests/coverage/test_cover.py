"""Which facts a candidate covers, from captures of both programs."""

import pytest
from candidates import candidate_program
from captured import solver

from vcot_lift.cli.check import describe_completeness
from vcot_lift.coverage.check import Checked, compare

PUSHES = ["small.rs:7"] * 2
ENDS = ["small.rs:18"] * 2


def compared(name):
    with solver() as z3:
        return compare(candidate_program("original"), candidate_program(name), z3)


@pytest.mark.parametrize(
    ("name", "uncovered"),
    [
        ("original", PUSHES + ENDS),
        ("complete", []),
        ("partial", ENDS[:1]),
        ("padded", []),
        ("hollow", PUSHES + ENDS),
    ],
)
def test_only_steps_that_state_a_fact_cover_it(name, uncovered):
    checked = compared(name)
    assert [f"{remark.file}:{remark.line}" for remark in checked.uncovered.values()] == uncovered
    assert (all(verdict.complete for verdict in checked.verdicts), checked.unread) == (not uncovered, 0)


def test_the_verdicts_are_printed_with_what_is_missing():
    lines = list(describe_completeness(compared("partial")))
    assert "  quantifier       incomplete  3 of 4 facts covered" in lines
    assert lines[5:7] == ["  opaque obligations: 0 before, 0 after", "not covered:"]
    assert len(lines) == 8
    assert "[0]" in lines[7]


def test_without_a_proof_of_the_original_there_are_no_verdicts():
    (line,) = describe_completeness(Checked(True))
    assert line.startswith("  no verdicts")
