"""The proposer that needs no model, on calls that Python computes."""

from itertools import product

import pytest

from vcot_lift.evaluate.values import Variant
from vcot_lift.spec import templates
from vcot_lift.spec.operands import Grammar
from vcot_lift.spec.search import Examples, Feedback, History, Turn
from vcot_lift.spec.suite import Case

LISTS = [(), (4,), (1, 9), (7, 2, 5), (3, 3, 8, 6)]
NONE = Variant("None", ())


@pytest.fixture
def examples_of(target_of):
    def run(items, function, *columns):
        cases = [Case(values, True, outcome=(function(*values),)) for values in product(*columns)]
        return Examples(target_of(items), {case: [] for case in cases}, [])

    return run


def proposed(family, examples):
    grammar = Grammar(examples)
    return [output.guarded(clause) for output in grammar.outputs for clause in family(output, grammar)]


def test_equations_are_fitted_to_the_calls(examples_of):
    examples = examples_of(
        "spec fn cost(a: int) -> int { 0 } fn f(a: u8, b: u8) -> (r: u32) { 0 }",
        lambda a, b: 3 * (a + b) + 1, range(4), range(4),
    )  # fmt: skip
    assert proposed(templates.equations, examples) == [
        "r == 3 * (a + b) + 1", "r == cost(a as int)", "r == cost(b as int)",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("family", "clause"),
    [
        (templates.equations, "r@.len() == v@.len()"),
        (templates.elementwise, "forall|i: int| 0 <= i < r@.len() ==> (#[trigger] r@[i]) == v@[i] + k"),
        (templates.compositions, "r@ == v@.filter(|x: u8| odd(x))"),
        (templates.compositions, "r@ == v@.push(k)"),
        (templates.properties, "r@.to_multiset() == v@.to_multiset()"),
        (templates.bounds, "r@.len() <= k + v@.len()"),
    ],
)
def test_each_family_speaks_of_a_collection(examples_of, family, clause):
    items = "spec fn odd(n: u8) -> bool { n % 2 == 1 } fn f(v: &[u8], k: u8) -> (r: Vec<u8>) { vec![] }"
    assert clause in proposed(family, examples_of(items, lambda v, k: tuple(x + k for x in v), LISTS, [0, 2]))


def test_a_flag_may_be_a_quantified_fact(examples_of):
    examples = examples_of("fn f(v: &[u8], k: u8) -> (r: bool) { true }", lambda v, k: k in v, LISTS, [3, 4])
    clause = "r == (exists|i: int| 0 <= i < v@.len() && (#[trigger] v@[i]) == k)"
    assert clause in proposed(templates.compositions, examples)


def test_the_inside_of_an_option_is_guarded(examples_of):
    def position(v, k):
        return Variant("Some", (v.index(k),)) if k in v else NONE

    examples = examples_of("fn f(v: &[u8], k: u8) -> (r: Option<usize>) { None }", position, LISTS, [3, 5])
    assert "r is Some ==> (0 <= r->Some_0 < v@.len())" in proposed(templates.properties, examples)
    absent = "(r is None) == (forall|i: int| 0 <= i < v@.len() ==> (#[trigger] v@[i]) != k)"
    assert absent in templates.absences(Grammar(examples))


def moves(examples, rejects_near):
    """All the moves, when every clause is correct and rejects what `rejects_near` says."""
    enumerator, history = templates.Enumerator(examples), History(90, 12)
    while (move := enumerator(history)).kind != "stop":
        feedback = [Feedback(clause, rejects_near=frozenset(rejects_near(clause))) for clause in move.clauses]
        history.turns.append(Turn(move, feedback, None))
        yield move


def test_only_clauses_that_reject_something_are_submitted(examples_of):
    examples = examples_of("fn f(n: u8) -> (r: u8) { n / 2 }", lambda n: n // 2, range(9))
    assert {move.kind for move in moves(examples, lambda _: ())} == {"probe"}
    everything = range(len(examples.near))
    played = moves(examples, lambda clause: everything if clause == "r == (n / 2)" else ())
    assert [move.clauses for move in played if move.kind == "submit"] == [["r == (n / 2)"]]
