import pytest

from vcot_lift.render.wrapping import WIDTH, wrapped


@pytest.mark.parametrize(
    ("room", "line", "lines"),
    [
        (23, "assert(a == b); // by f", ["assert(a == b); // by f"]),
        (22, "assert(a == b); // by f", ["// by f", "assert(a == b);"]),
        (
            30,
            "assert(low <= x && x < high ==> fits(x));",
            ["assert(low <= x && x < high", "    ==> fits(x));"],
        ),
        (30, "assert(f(one && two, three) == g(four));", ["assert(f(one && two, three)", "    == g(four));"]),
        (24, "lemma(first, second, third, last);", ["lemma(first, second,", "    third, last);"]),
        (24, "let t = items.take(n).push(x);", ["let t = items.take(n)", "    .push(x);"]),
        (24, "assert(is(')') && is('(') || c);", ["assert(is(')')", "    && is('(')", "    || c);"]),
        (
            40,
            "assert forall|k: int| 0 <= k < n implies #[trigger] s[k] > 0 by {",
            ["assert forall|k: int| 0 <= k < n", "    implies #[trigger] s[k] > 0 by {"],
        ),
        (10, "one_long_name_and_no_more", ["one_long_name_and_no_more"]),
        (40, "// " + "word " * 10, ["// word word word word word word ..."]),
    ],
)
def test_a_line_breaks_at_its_outermost_loosest_operator(room, line, lines):
    assert wrapped(line, WIDTH - room) == lines
