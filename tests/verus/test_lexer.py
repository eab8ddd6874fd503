import pytest
from hypothesis import given
from hypothesis import strategies as st

from vcot_lift.errors import BadInput
from vcot_lift.verus.syntax.lexer import MAX_NESTING, comments, leaves, token_tree, tokenize


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a==>b<==>c=~=d=~~=e&&&f|||g", "a ==> b <==> c =~= d =~~= e &&& f ||| g"),
        ("0..n 1..=2 1.5e-3f64 0x1e+2 1.max", "0 .. n 1 ..= 2 1.5e-3f64 0x1e + 2 1 . max"),
        ("&'a x 'a' '\\'' '\"' b'\\\\' '\\u{e9}' 'out:", "& 'a x 'a' '\\'' '\"' b'\\\\' '\\u{e9}' 'out :"),
        (r'r"\"a r#""/*"#b "\"//"c', r'r"\"a r#""/*"#b "\"//"c'),
        (r'r"\" a "/*" b', r'r"\" a "/*" b'),
        ("a /* /* \" */ ' */ b /*/ */ c // \r d\n e", "a b c e"),
        ("r#fn größe e\u0301\u2028名前", "r#fn größe e\u0301 名前"),
        ("\ufeff#!/usr/bin/env it's\na", "a"),
        ("#![a]", "# ! [ a ]"),
    ],
)
def test_tokens_end_where_rustc_ends_them(text, expected):
    assert [token.text for token in tokenize(text)] == expected.split(" ")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n(]", "line 2: this `]` matches no opening bracket"),
        ("{\n()", "line 1: this `{` is never closed"),
        ("/* /* */", "comment never ends"),
        ('r#"a"', "string never ends"),
        ("`", "cannot start a token"),
        ("(" * (MAX_NESTING + 1), "nest more than"),
    ],
)
def test_broken_text_is_bad_input(text, message):
    with pytest.raises(BadInput, match=message):
        token_tree(text)


@given(st.lists(st.sampled_from([*"(){}ar#1.'\"\\ \n=>", "/*", "*/", "//", "é"]), max_size=20).map("".join))
def test_only_space_and_comments_lie_between_tokens(text):
    try:
        tokens = list(leaves(token_tree(text)))
    except BadInput:
        return
    gaps = zip([0, *(t.end for t in tokens)], [*(t.start for t in tokens), len(text)], strict=True)
    spans = [(t.start, t.end) for t in tokens] + [span for gap in gaps for span in comments(text, *gap)]
    covered = [offset for start, end in spans for offset in range(start, end)]
    assert len(covered) == len(set(covered))
    assert all(text[offset].isspace() for offset in set(range(len(text))) - set(covered))
    assert all(text[token.start : token.end] == token.text for token in tokens)
