import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from vcot_lift.errors import BadInput
from vcot_lift.smt import sexp
from vcot_lift.smt.reader import read_term
from vcot_lift.smt.script import first_problem
from vcot_lift.smt.terms import Binder, Term, show, subterms

quick = settings(max_examples=300, deadline=None, database=None)
ATOMS = st.sampled_from(["x", "f.?", "12", "größe", "|a (b; c|", '"say ""(hi"" ;"', "%I", "#b01"])


def nested(term, depth):
    for _ in range(depth):
        term = Term("not", term)
    return term


TERMS = st.recursive(
    ATOMS.map(Term),
    lambda terms: st.one_of(
        st.builds(lambda op, args: Term(op, *args), ATOMS, st.lists(terms, min_size=1, max_size=3)),
        st.builds(nested, terms, st.integers(1, 80)),  # past the depth of the grammar's coarse token
        st.builds(lambda body: Term("forall", body, binder=Binder((("x", "Int"),), "q")), terms),
    ),
    max_leaves=15,
)


@seed(1)
@quick
@given(TERMS)
def test_a_printed_term_reads_back_as_itself(term):
    assert read_term(show(term)) is term


@seed(2)
@quick
@given(TERMS, st.sampled_from([" ", "\r\n\t", " ; a (comment\n"]))
def test_naming_every_subterm_changes_nothing(term, space):
    names, lets = {}, []
    for part in subterms(term, descend=lambda part: part.binder is None):
        plain = part.binder or not part.args
        value = show(part) if plain else f"({part.op} {' '.join(names[arg] for arg in part.args)})"
        names[part] = f"$x{len(names)}"
        lets.append(f"(let (({names[part]} {value})){space}")
    assert read_term("".join(lets) + names[term] + ")" * len(lets)) is term


@seed(3)
@quick
@given(
    st.lists(st.sampled_from(["(", ")", "(let (($a ", "let", "forall", "!", "$a", "|", '"', ";", "\n", "_"]))
)
def test_any_text_is_a_term_or_bad_input(pieces):
    try:
        assert isinstance(read_term(" ".join(["(f", *pieces, ")"])), Term)
    except BadInput as error:
        assert str(error)


@pytest.mark.parametrize(
    ("text", "expanded"),
    [
        ("(let (($a 1)) (let (($a (f $a))) $a))", "(f 1)"),
        ("(let ((a 1)) (let ((a 2) (b a)) (f a b)))", "(f 2 1)"),
        ("(f (let (($a 1)) $a) $a)", "(f 1 $a)"),
        ("(let ((x 1)) (exists ((x Int)) (p x)))", "(exists ((x Int)) (p x))"),
    ],
)
def test_a_let_has_smt_libs_scope(text, expanded):
    assert show(read_term(text)) == expanded


def test_sharing_is_kept():
    lets = "".join(f"(let ((?x{n + 1} (+ ?x{n} ?x{n}))) " for n in range(200))
    assert len(list(subterms(read_term(f"{lets} ?x200 {')' * 200}")))) == 201


def test_only_commands_that_state_a_problem_reach_z3():
    script = """(set-option :regular-output-channel "x") (include "y") (set-option :sat.drat.file z)
        (set-option :smt.mbqi false) (assert a) (check-sat) (assert b)"""
    assert first_problem(sexp.parse(script)) == ["(set-option :smt.mbqi false)", "(assert a)"]


@pytest.mark.parametrize("test", ["is-O/Some", "(_ is O/Some)", "(_ is-O/Some O/Some  is-O/Some)"])
def test_every_spelling_of_a_constructors_test_is_one_term(test):
    assert read_term(f"({test} x)") is Term("is-O/Some", Term("x"))
