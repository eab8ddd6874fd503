from collections import Counter

import pytest
from dataset.samples import LEMMAS, ZEROS

from vcot_lift.bench.holes import MARKERS, TaskText, proof_blocks, with_holes
from vcot_lift.bench.tasks import cut_tasks
from vcot_lift.dataset.inputs import SourceFile
from vcot_lift.verus.syntax import Source


def without_blocks(text):
    source = Source(text)
    return with_holes(source, proof_blocks(source))


def function(body):
    return f"verus! {{\nfn f(x: u8) {{\n{body}\n}}\n}}\n"


def test_a_hole_takes_its_comments_along_and_leaves_the_rest():
    assert without_blocks(ZEROS).splitlines()[5:16] == [
        "    let mut v: Vec<u8> = Vec::new();",
        "    // Fill in a block of assertions here to complete the proof",
        "    let mut i = 0;",
        "    while i < n",
        "        // Fill in loop invariants here",
        "        decreases n - i,",
        "    {",
        "        let ghost before = v@;",
        "        v.push(0);",
        "        // Fill in a block of assertions here to complete the proof",
        "        i += 1;",
    ]


def test_a_helper_loses_its_contract_and_a_theorem_keeps_it():
    holed = without_blocks(LEMMAS)
    assert "// Complete the lemma function below\nproof fn helper(n: nat)\n\n" in holed
    assert "below\nproof fn theorem(n: nat)\n    ensures total(n) + 1 > n,\n{\n}" in holed


def test_a_lemma_keeps_its_result():
    holed = without_blocks("verus! { proof fn one() -> int {\n    assert(true);\n    1\n} }")
    assert f"{{\n    {MARKERS['assertion']}\n    1\n}}" in holed


@pytest.mark.parametrize(
    ("body", "stretches"),
    [
        ("assert(a); proof { l(); } assert(b);", [1]),
        ("assert(a); g(); assert(b);", [1, 1]),
        ("assert(a); let ghost y = x; assert(y);", [2]),
        ("if x > 0 { assert(a); } else { assert(b) }", [1, 1]),
        ("assert(a) by { assert(b); }", [1]),
        ("proof { assume(a); assert(b); } g(); assert(c);", [1]),
        ("let ghost mut y = x; proof { y = 0; }", []),
        ("match x { _ => assert(a) }", []),
    ],
)
def test_assertions_are_grouped_by_the_executable_code_between_them(body, stretches):
    assert [len(block.spans) for block in proof_blocks(Source(function(body)))] == stretches


@pytest.mark.parametrize(
    "text",
    [
        ZEROS,
        LEMMAS,
        "\ufeff" + LEMMAS.replace("\n", "\r\n").replace("    ", "\t"),
        " ".join(ZEROS.replace("// the first step", "").split()),
        " ".join(LEMMAS.split()),
    ],
)
def test_the_reference_and_empty_holes_pass_the_token_check_of_every_task(text):
    tasks = list(cut_tasks(SourceFile("a.rs", text), 0))
    assert tasks
    for task in tasks:
        holed = TaskText(task.text, task.reference)
        assert holed.check_tokens(text) is holed.check_tokens(holed.empty()) is None
        assert task.text.count("\r\n") in (0, task.text.count("\n"))


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("total(n) >= n,", "n <= total(n), true,", None),
        ("total(n) + 1 > n", "true", "specification of `theorem` changed"),
        ("helper(n: nat)", "helper(n: int)", "specification of `helper` changed"),
        ("total(n) >= n,", "({ assume(false); true }),", "`assume` is trusted"),
        ("if n > 0 {", "admit(); if n > 0 {", "`admit` is trusted"),
        ("proof fn helper", "#[verifier::external_body] proof fn helper", "attributes"),
        ("    helper(n);\n}", "", "never closed"),
    ],
)
def test_only_a_bare_lemma_may_gain_a_contract(old, new, reason):
    refusal = TaskText(without_blocks(LEMMAS), LEMMAS).check_tokens(LEMMAS.replace(old, new))
    assert reason in refusal.reason if reason else refusal is None


def test_the_strata_are_the_papers():
    text = function("\n".join(f"assert(x > {n}); g();" for n in range(8)))
    tasks = {
        task.id: task.text.count(MARKERS["assertion"]) for task in cut_tasks(SourceFile("d/a.rs", text), 0)
    }
    ratios = {f"ratio/{r}/d/a_v{n}": n for n, r in enumerate([10, 20, 40, 50, 60, 70, 90, 100], 1)}
    places = {f"loc/{place}/d/a_{place}": n for place, n in Counter(front=2, middle=4, end=2).items()}
    assert tasks == ratios | {"type/assertion/d/a_assertion": 8} | places


def test_the_seed_chooses_the_blocks():
    program = SourceFile("a.rs", function("\n".join(f"assert(x > {n}); g();" for n in range(8))))
    assert list(cut_tasks(program, 1)) == list(cut_tasks(program, 1)) != list(cut_tasks(program, 2))


def test_a_task_can_be_given_its_invariants_and_no_other_proof():
    text = TaskText(without_blocks(ZEROS), ZEROS).with_invariants()
    assert "v.len() <= i,\n        decreases n - i," in text
    assert "assert(" not in text
