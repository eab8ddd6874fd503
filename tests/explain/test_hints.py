import pytest

from vcot_lift.edit.removal import without
from vcot_lift.verus.syntax import Source
from vcot_lift.verus.syntax.hints import hints


def source(function):
    return Source(f"verus! {{\n{function}\n}}")


def listed(function):
    found = source(function)
    return [(hint.kind, found.text[slice(*hint.span)]) for hint in hints(found)]


def test_each_kind_is_listed_in_source_order():
    function = """fn f() {
        while c() invariant a, b ensures e decreases n { proof { lemma(1); reveal(g); } run(); }
        assert(p) by { broadcast use group; x.lemma() }
    }"""
    assert listed(function) == [
        ("invariant", "a"),
        ("invariant", "b"),
        ("call", "lemma(1);"),
        ("reveal", "reveal(g);"),
        ("assertion", "assert(p) by { broadcast use group; x.lemma() }"),
        ("reveal", "broadcast use group;"),
        ("call", "x.lemma()"),
    ]


@pytest.mark.parametrize(
    "function",
    [
        "fn f() { run(); assert!(ok); assert_eq!(1, 1); }",
        "proof fn f() { assume(p); admit(); hide(g); decreases(n); let x = lemma(); x = next(x); }",
        "proof fn f() -> int { if c { witness() } else { other() } }",
        "spec fn f() -> int { recommends([p]); g() }",
        "#[verifier::external_body] proof fn f() { lemma(); }",
        "proof fn f() { #![verifier::external_body] lemma(); }",
        "proof fn f() { n += next(1); }",
    ],
)
def test_code_assumptions_and_values_are_no_hints(function):
    assert listed(function) == []


@pytest.mark.parametrize(
    ("function", "numbers", "expected"),
    [
        ("fn f() {\r\n\tassert(a);\r\n\trun();\r\n}", [0], "fn f() {\r\n\trun();\r\n}"),
        ("fn f() {\n  assert(a); assert(b);\n}", [0, 1], "fn f() {\n}"),
        ("fn f() { assert(a); run(); }", [0], "fn f() { run(); }"),
        ("fn f() {\n  assert(a); // é\n}", [0], "fn f() {\n  // é\n}"),
        ("fn f() { loop invariant a, b, c { } }", [1], "fn f() { loop invariant a, c { } }"),
        ("fn f() { loop invariant a, b { } }", [0, 1], "fn f() { loop { } }"),
        ("fn f() {\n  proof {\n    a();\n    b();\n  }\n}", [0, 1], "fn f() {\n}"),
        (
            "proof fn f() { match o { A => a(), B => b() } }",
            [0],
            "proof fn f() { match o { A => {}, B => b() } }",
        ),
        ("proof fn f() { assert(p) by { a(); } b(); }", [0, 1], "proof fn f() { b(); }"),
    ],
)
def test_cutting_leaves_tidy_text(function, numbers, expected):
    found = source(function)
    gone = [hint for n, hint in enumerate(hints(found)) if n in numbers]
    assert without(found, gone) == source(expected).text
