"""Verus's translation of each clause, from the stored log of each release."""

from functools import cache

import pytest
from spec_logs import DECISIONS, RELEASES, stored_log

from vcot_lift.encoding.theory import Theory
from vcot_lift.evaluate.evaluator import Evaluator, all_hold
from vcot_lift.evaluate.values import Variant, machine_limits

ARGUMENTS = ((3, -7, 3), (ord("h"), ord("é")), Variant("Meters", (2,)), Variant("None", ()))


@cache
def theory(name, release):
    return Theory(stored_log(name, release))


def test_both_releases_are_stored():
    assert RELEASES == ["0.2026.07.12", "0.2026.08.15"]


@pytest.mark.parametrize("release", RELEASES)
def test_a_clause_is_true_false_or_left_open(release):
    evaluator = Evaluator(theory("clauses", release))
    answers = {c: evaluator.predicate(f"vcot_proposed_{n}")(ARGUMENTS) for n, c in enumerate(DECISIONS)}
    assert answers == DECISIONS


@pytest.mark.parametrize("release", RELEASES)
def test_a_recursive_function_has_one_equation_without_boxes_or_fuel(release):
    clauses = theory("clauses", release)
    (equation,) = clauses.equations(clauses.spec_function("steps")[0])
    assert [str(term) for term in (*equation.patterns, equation.body)] == [
        "n!",
        "(ite (= n! 0) 0 (+ 1 (program!steps.? (- n! 1))))",
    ]
    assert "(>= n! 0)" in str(equation.condition)
    assert (clauses.has_own_recursion, theory("needle", release).has_own_recursion) == (True, False)


def test_one_false_clause_outweighs_an_undecided_one():
    assert [all_hold(answers) for answers in ([], [True, None], [None, False])] == [True, None, False]


def test_only_machine_types_have_limits():
    assert [*map(machine_limits, ("i8", "usize", "char", "int", "f32"))] == [
        (-128, 127), (0, 2**64 - 1), (0, 0x10FFFF), None, None,
    ]  # fmt: skip
