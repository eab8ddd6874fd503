import pytest

from vcot_lift.smt.reader import read_term
from vcot_lift.smt.terms import show
from vcot_lift.vc.folding import folded


@pytest.mark.parametrize(
    ("term", "tidy"),
    [
        ("(f (Add k 0) (Add 0 k))", "(f k k)"),
        ("(Sub (Add i 1) 1)", "i"),
        ("(Add (Sub i 3) 1)", "(Sub i 2)"),
        ("(Sub n n)", "0"),
        ("(Sub (Sub n 1) (Sub (Sub n 1) i))", "i"),
        ("(<= 0 (Sub i n))", "(<= n i)"),
        ("(nClip (Sub (nClip 4) 1))", "3"),
        ("(Add 2 3)", "5"),
        ("(Sub 2 3)", "(Sub 2 3)"),
        ("(Sub 0 k)", "(Sub 0 k)"),
        ("(<= (Add i 1) n)", "(< i n)"),
        ("(<= (Add i 2) n)", "(<= (Add i 2) n)"),
        ("(<= 0 (Sub n 1))", "(< 0 n)"),
        ("(and (= a a) (< a a) p)", "(and (< a a) p)"),
    ],
)
def test_arithmetic_is_tidied(term, tidy):
    assert show(folded(read_term(term))) == tidy
