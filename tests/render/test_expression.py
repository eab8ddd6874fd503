import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from vcot_lift.encoding.types import BOOL, INT, Type
from vcot_lift.render.expression import LITERAL, Expression, Precedence, infix

OPERATORS = {
    "+": (Precedence.SUM, int.__add__),
    "-": (Precedence.SUM, int.__sub__),
    "*": (Precedence.PRODUCT, int.__mul__),
    "&": (Precedence.BITWISE, int.__and__),
    "|": (Precedence.BITWISE, int.__or__),
}


def combine(left, operator, right):
    precedence, apply = OPERATORS[operator]
    return infix(left[0], operator, right[0], INT, precedence), apply(left[1], right[1])


VALUED = st.recursive(
    st.integers(0, 99).map(lambda n: (Expression(str(n), INT), n)),
    lambda parts: st.builds(combine, parts, st.sampled_from(sorted(OPERATORS)), parts),
)


@seed(1)
@settings(max_examples=300, deadline=None, database=None)
@given(VALUED)
def test_parentheses_keep_the_value(valued):
    expression, value = valued
    assert eval(expression.text) == value  # Python ranks these operators as Rust does


def test_only_needed_parentheses_are_written():
    a, b, c = (Expression(name, INT) for name in "abc")
    difference, product = infix(a, "-", b, INT, Precedence.SUM), infix(a, "*", b, INT, Precedence.PRODUCT)
    assert infix(difference, "-", product, INT, Precedence.SUM).text == "a - b - a * b"
    assert infix(c, "-", difference, INT, Precedence.SUM).text == "c - (a - b)"
    cast = Expression("i", Type("usize")).converted(INT)
    assert infix(cast, "<", c, BOOL, Precedence.COMPARISON).text == "(i as int) < c"


@pytest.mark.parametrize(
    ("have", "want", "text"),
    [
        (Type("&", (Type("u8"),)), INT, "*x as int"),
        (Type("Ghost", (INT,)), INT, "x@"),
        (INT, Type("&", (INT,)), "&x"),
        (LITERAL, INT, "x"),
    ],
)
def test_a_conversion(have, want, text):
    assert Expression("x", have).converted(want).text == text
