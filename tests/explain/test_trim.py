import json
import re

import pytest

import vcot_lift
from vcot_lift.errors import Refused
from vcot_lift.explain.replay import Outcome, Rechecker
from vcot_lift.solve.session import Result
from vcot_lift.toolchain.run import Crate, run_verus


def wrapped(functions):
    return f"use vstd::prelude::*;\nverus! {{\n{functions}\n}}\n"


SPARE = wrapped("proof fn spare(x: nat) ensures x + 1 > 0 {\n    assert(x >= 0);\n}")


def test_what_can_go_together_goes_and_the_rest_verifies(verus, program):
    path = program("shapes.rs")
    original = path.read_text()
    trimmed = vcot_lift.trim(path)
    lines = dict(enumerate(original.split("\n"), 1))
    removable = {n for n, line in lines.items() if line.endswith("// removable")}
    removed = {hint.line for hint in trimmed.removed}
    assert [lines[n].strip() for n in sorted(removed - removable)] == ["a == 0, // used", "b == 0, // used"]
    # A macro that the gate cannot read, one of two that stand in for each other,
    # and the goal of a function without `ensures`.
    assert [lines[n].split("//")[0].strip() for n in sorted(removable - removed)] == [
        "assert(always!());",
        "positive(1);",
        "assert(f(x) > 0);",
    ]
    assert run_verus(verus, Crate(path), texts={path: trimmed.text}, timeout=120).verified
    assert trimmed.after.hints == trimmed.before.hints - len(removed)
    assert trimmed.after.lines < trimmed.before.lines and 0 < trimmed.after.cost < trimmed.before.cost
    assert path.read_text() == original


def test_a_hint_that_makes_the_proof_much_cheaper_stays(verus, program):
    path = program("shortcut.rs")
    assert [hint.verdict for hint in vcot_lift.explain_program(path).hints] == ["removable"]
    assert vcot_lift.trim(path).removed == []


def test_a_hint_that_another_seed_needs_stays(verus, program, monkeypatch):
    replayed = Rechecker.whole

    def brittle(self, vc, gone=(), budget=0, seed=0):
        return Outcome(Result.UNKNOWN) if seed == 2 and gone else replayed(self, vc, gone, budget, seed)

    monkeypatch.setattr(Rechecker, "whole", brittle)
    assert vcot_lift.trim(program("spare.rs", SPARE)).removed == []


def test_verus_has_the_last_word(verus, program, monkeypatch):
    text = wrapped("""
#[verifier::opaque] spec fn one() -> int { 1 }
proof fn f(x: nat) ensures x + one() > 0 { assert(x >= 0); reveal(one); }""")
    monkeypatch.setattr(Rechecker, "whole", lambda *_: Outcome(Result.PROVED))
    assert [hint.text for hint in vcot_lift.trim(program("one.rs", text)).removed] == ["assert(x >= 0);"]


def test_the_command_keeps_line_ends_and_reports(verus, program, command):
    path = program("spare.rs", SPARE.replace("\n", "\r\n"))
    done = command("trim", "spare.rs", "-o", "spare.rs", "--json")
    assert path.read_bytes() == SPARE.replace("    assert(x >= 0);\n", "").replace("\n", "\r\n").encode()
    assert json.loads(done.stdout)["removed"] == [
        {"file": "spare.rs", "line": 4, "kind": "assertion", "text": "assert(x >= 0);"}
    ]
    assert re.search(
        r"1 of 1 hints removed.*\n  lines: 6 before, 5 after\n  solver cost: [\d,]+ before", done.stderr
    )


def test_a_module_in_another_file_is_trimmed(verus, program):
    inner = program("inner.rs", SPARE)
    trimmed = vcot_lift.trim(program("lib.rs", "use vstd::prelude::*;\nmod inner;\n"))
    assert trimmed.files == {inner: SPARE.replace("    assert(x >= 0);\n", "")}


def test_a_failing_file_is_refused(verus, program):
    with pytest.raises(Refused, match="does not verify"):
        vcot_lift.trim(program("failing.rs"))


def test_without_verus_nothing_is_trimmed(no_verus, program, command):
    program("spare.rs", SPARE)
    done = command("trim", "spare.rs")
    assert (done.returncode, done.stdout) == (3, "")


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        ("cfg.rs", ["reveal(small);"]),
        ("tracked.rs", ["bump(log);", "spend(t);", "n += id(1);"]),
        ("goals.rs", ["log.bump();", "must_be_sorted(1, 2);", "must_be_sorted(a as int, 2);", "x == 255"]),
    ],
)
def test_what_is_more_than_help_stays(verus, program, name, kept):
    text = vcot_lift.trim(program(name)).text
    assert [piece for piece in kept if piece not in text] == []


def test_a_hint_stays_that_only_inactive_code_needs(verus, program):
    text = wrapped("""
#[verifier::opaque] spec fn small(x: u8) -> bool { x < 100 }
fn f(x: u8) -> (r: u8) requires small(x) ensures r >= x {
    proof { reveal(small); }
    #[cfg(fast)]
    return x + 1;
    x
}""")
    assert vcot_lift.trim(program("fast.rs", text)).removed == []


def test_a_hint_stays_that_settles_a_type_of_the_compiled_code(verus, program):
    text = wrapped("""
proof fn wide(x: u64) {}
fn f() ensures true { let n = 1; proof { wide(n); } assert(1 > 0); }""")
    assert [hint.text for hint in vcot_lift.trim(program("typed.rs", text)).removed] == ["assert(1 > 0);"]
