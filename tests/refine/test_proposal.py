"""Insertions, versions and listings, which need no Verus."""

import pytest

from vcot_lift.edit.functions import FilePatch
from vcot_lift.refine.digest import listing
from vcot_lift.refine.proposal import Insertion, Misplaced, version_of
from vcot_lift.refine.versions import LiftedFile, Target, Version
from vcot_lift.vc.program import FunctionVc
from vcot_lift.verus.gate import check_tokens
from vcot_lift.verus.syntax import Source

PROGRAM = """\
verus! {
spec fn small(n: u8) -> bool { n < 9 }
fn unrelated() {}
impl Counter {
    fn count(n: u8) -> u8 {
        let mut i = 0;
        while i < n
            decreases n - i,
        {
            i += 1;
        }
        while i > 0
            invariant
                i <= n,
        {
            i -= 1;
        }
        if i > 0 {
            i = 0;
        }
        assert(small(i));
        i + 1
    }
}
}
"""


def target_in(text):
    source = Source(text)
    return Target(
        FunctionVc("demo::count", "demo.rs", source.functions[-1], (), ()), source, source.functions[-1], []
    )


def made(target, line, place, text, lemmas=()):
    version = version_of(target, [Insertion(line=line, place=place, text=text)], lemmas)
    return FilePatch(target.source, {target.function: version.patch(target.function)}).text


@pytest.mark.parametrize(
    ("line", "place", "text", "expected"),
    [
        (10, "before", "assert(a);", "assert(a); i += 1;"),
        (10, "after", "assert(a);", "i += 1; assert(a); }"),
        (7, "after", "assert(a);", "} assert(a); while i > 0"),
        (22, "after", "assert(result > 0);", "let result: u8 = i + 1; assert(result > 0); result }"),
        (21, "by", "assert(a);", "assert(small(i)) by { assert(a); };"),
        (18, "else", "assert(a);", "} else { assert(a); }"),
        (7, "invariant", "a, b", "while i < n invariant a, b, decreases"),
        (12, "invariant", "a,", "invariant a, i <= n,"),
    ],
)
def test_an_insertion_goes_where_it_says_and_passes_the_token_check(line, place, text, expected):
    target = target_in(PROGRAM)
    lifted = made(target, line, place, text)
    assert expected in " ".join(lifted.split())
    assert check_tokens(target.source, Source(lifted)) is None


@pytest.mark.parametrize(("line", "place"), [(8, "before"), (6, "by"), (6, "else"), (6, "invariant")])
def test_a_place_that_the_statement_lacks_is_refused(line, place):
    with pytest.raises(Misplaced, match=f"line {line}"):
        made(target_in(PROGRAM), line, place, "assert(a);")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_lemmas_go_before_the_impl_and_come_back_out_unchanged(newline):
    target = target_in(PROGRAM.replace("\n", newline))
    lemmas = ("proof fn inner() {\n}", "/// Calls fn inner.\nproof fn outer() {\n    inner();\n}")
    text = made(target, 6, "after", "proof {\n    outer();\n}", [*lemmas, "proof fn idle() {}"])
    assert "\n\n".join([*lemmas, "impl Counter"]).replace("\n", newline) in text
    assert text.count("\n") == text.count(newline)
    lifted = LiftedFile(target.source, Source(text))
    assert lifted.version(target.function).lemmas == lemmas
    assert [step.text for step in lifted.steps(target)] == ["outer();", "inner();"]


def test_size_counts_tokens_and_lemmas_but_not_comments():
    assert Version("fn f() { } // long words", ("proof fn g() { }",)).size == 6 + 7


def test_an_excerpt_keeps_line_numbers_and_the_definitions_in_use():
    target = target_in(PROGRAM)
    shown = listing(target.source, [target.function]).splitlines()
    assert shown[:2] == ["2| spec fn small(n: u8) -> bool { n < 9 }", "4| impl Counter {"]
    assert shown[-1] == "23|     }"
