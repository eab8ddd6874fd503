from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from vcot_lift.edit.functions import FilePatch, FunctionPatch, Lemma
from vcot_lift.edit.insertion import Line
from vcot_lift.edit.patch import Patch, Splice
from vcot_lift.edit.trial import retry, trial
from vcot_lift.verus import gate
from vcot_lift.verus.syntax import Source

SOURCE = Source("verus! {\nproof fn f() {\n}\n\nproof fn g() {\n}\n}\n")
F, G = SOURCE.functions


def test_splices_at_one_offset_keep_their_order_and_one_inside_another_is_void():
    splices = [Splice(4, 4, "x", 1), Splice(0, 3, "-"), Splice(1, 2, "void"), Splice(4, 4, "y", 2)]
    patch = Patch("abcdef", splices)
    assert (patch.text, patch.owners(0, 3), patch.owners(3, 9)) == ("-dxyef", [1], [2])


@given(st.lists(st.tuples(st.integers(0, 10), st.text("XY", max_size=3))))
def test_each_character_of_the_original_is_traced_back(insertions):
    patch = Patch("0123456789", [Splice(at, at, text) for at, text in insertions])
    assert [patch.original_offset(patch.text.index(digit)) for digit in "0123456789"] == list(range(10))


def calling(statement):
    lemma = Lemma("lemma", statement, (Line(0, f"proof fn lemma() ensures {statement} {{}}", 1),))
    return FunctionPatch((Splice(14, 14, " lemma();", 0),), (lemma,))


def test_functions_share_a_lemma_with_one_statement_and_rename_a_namesake():
    shared = FilePatch(SOURCE, {F: calling("a"), G: calling("a")}).text
    assert (shared.count("proof fn lemma"), shared.count(" lemma();")) == (1, 2)
    rivals = FilePatch(SOURCE, {F: calling("a"), G: calling("b")}).text
    assert "proof fn lemma2() ensures b {}\n\nproof fn g() { lemma2();" in rivals
    assert "proof fn lemma() ensures a {}\n\nproof fn f() { lemma();" in rivals


def test_a_trial_blames_the_text_that_was_refused_and_a_retry_goes_on_without_it():
    def attempt(steps):
        patch = FunctionPatch(tuple(Splice(14, 14, f"\n    {step}", step) for step in steps))
        return trial(Path(), lambda _: SOURCE, {"a.rs": FilePatch(SOURCE, {G: patch})}, gate.check_edits)

    def withdraw(steps, tried, _):
        blamed = [step for objection in tried.objections for _, step in objection.owners]
        return [step for step in steps if step not in blamed] if blamed else None

    (objection,) = attempt(["assert(a);", "admit();"]).objections
    assert (objection.owners, objection.function, objection.line) == (((G, "admit();"),), G, "admit();")
    kept, tried = retry(["admit();", "assert(a);", "assume(b);", "assert(c);"], attempt, withdraw)
    assert (kept, tried.passed) == (["assert(a);", "assert(c);"], True)
