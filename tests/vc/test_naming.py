import pytest
from captured import knowledge_of, obligation_at, printer_at

from vcot_lift.encoding.boxes import Boxes
from vcot_lift.encoding.symbols import item_name
from vcot_lift.smt.reader import read_term
from vcot_lift.smt.terms import show
from vcot_lift.vc.abbreviations import Abbreviations

LENGTH = "(vstd!seq.Seq.len.? $ (UINT 8) s!)"
SKIPPED = f"(vstd!seq.Seq.subrange.? $ (UINT 8) s! 1 {LENGTH})"


def written(where, term=None, branch=None):
    """A term, or else the goal, in the names of the obligation's point or of a branch before it."""
    vc, obligation = obligation_at(*where)
    point = vc.body.point(obligation)
    point = point if branch is None else point.branches()[branch]
    with knowledge_of(vc) as knowledge:
        named = knowledge.namer(point).name(read_term(term) if term else obligation.goal)
    return named and printer_at(point).formula(named)


@pytest.mark.parametrize(
    ("where", "text"),
    [
        (("weight.rs", 27, "end of loop"), "load == weight(parcels@.take(i + 1))"),
        (("weight.rs", 28, "end of loop"), "load <= 0xFF * (i + 1)"),
        (("stock.rs", 16), "stock.insert(item, amount).contains_key(other)"),
        (("closures.rs", 11), "prices.map_values(|price: int| price + 5)[k] > 0"),
        (("occurrences.rs", 31), "count(a + b, x) <= a.len() + b.len()"),
    ],
)
def test_a_goal_comes_back_in_the_authors_words(where, text):
    assert written(where) == text


def test_a_let_names_its_value_only_in_its_scope():
    assert written(("occurrences.rs", 20), SKIPPED, branch=0) == "rest"
    assert written(("occurrences.rs", 20), SKIPPED) == "s.skip(1)"


def test_a_temporary_is_named_by_what_its_call_ensures():
    assert written(("nibbles.rs", 18), "tmp%3") == "bytes@[at as int] % 0x10"


def test_a_pushed_temporary_with_no_equation_is_named_by_its_place():
    assert written(("nibbles.rs", 34), "tmp%2") == "out@[old(out)@.len() as int]"


def test_a_value_that_is_yet_to_be_computed_has_no_name():
    assert written(("nibbles.rs", 20), "tmp%3") is None


@pytest.mark.parametrize(("dropped", "folds"), [(1, True), (2, False)])
def test_only_the_very_body_of_a_definition_is_folded(dropped, folds):
    query = obligation_at("weight.rs", 31)[0].query
    term = f"(vstd!seq.Seq.subrange.? $ (UINT 8) s! 0 (Sub {LENGTH} {dropped}))"
    folded = Abbreviations(query, Boxes(query.log, query.constants), ()).fold(read_term(term))
    assert show(folded) == ("(vstd!seq_lib.impl&%0.drop_last.? $ (UINT 8) s!)" if folds else term)


@pytest.mark.parametrize(("words", "head"), [({"drop_last"}, "drop_last"), ((), "subrange")])
def test_a_function_that_the_query_does_not_mention_needs_a_word_in_the_file(words, head):
    query = obligation_at("weight.rs", 20)[0].query
    term = read_term(f"(vstd!seq.Seq.subrange.? $ (UINT 8) s! 0 (Sub {LENGTH} 1))")
    assert item_name(Abbreviations(query, Boxes(query.log, query.constants), words).fold(term).op) == head
