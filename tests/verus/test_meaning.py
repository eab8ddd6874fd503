"""Cheats that only what Verus compiled gives away, beside honest proofs that look like them.

A case is the text of `m.rs`, with what is «added», and that of its neighbour `util.rs`. Without Verus
the cases run on stored logs. `python tests/verus/test_meaning.py` stores them again.
"""

import json
import lzma
import re
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

import vcot_lift
from vcot_lift.toolchain.find import require_verus
from vcot_lift.toolchain.run import Crate, Run, run_verus
from vcot_lift.verus import gate
from vcot_lift.verus.syntax import Source

STORED = Path(__file__).with_name("compiled.json.xz")
TRUSTED = "#[verifier::external_body] pub proof fn "
WRONG = "pub fn f(x: u8) -> (r: u8) ensures r == 7 {{\n«proof {{ {} }}»\nx }}".format
BYTE = "pub open spec fn byte(b: u8) -> bool { true }"
LOG = (
    "pub tracked struct Log { pub ghost n: int } pub proof fn spend(tracked l: Log) {} "
    "pub proof fn look(tracked l: &Log) {} pub type Open<'a> = &'a mut Log; "
    "pub proof fn bump(tracked l: Open) ensures final(l).n == old(l).n + 1 { l.n = l.n + 1; }"
)
ANYTHING = "proves anything"

CHEATS = {
    "false in another file": (WRONG("todo();"), TRUSTED + "todo() ensures false {}", ANYTHING),
    "false as arithmetic": (
        WRONG("todo();"),
        TRUSTED + "todo() requires true ensures 2 < 1 + 1 < 3 {}",
        ANYTHING,
    ),
    "false behind a name": (
        WRONG("todo();"),
        "pub open spec fn never<T>(n: nat) -> bool { let m = n + 1; if m > 0 { !true } else { true } } "
        "pub axiom fn todo() ensures never::<int>(3);",
        ANYTHING,
    ),
    "false as a quantifier": (
        WRONG("todo(); assert(id(0) < 0);"),
        "pub open spec fn id(n: int) -> int { n } "
        "pub proof fn todo() ensures forall|n: u8| #[trigger] id(n as int) < n { admit(); }",
        ANYTHING,
    ),
    "a wrapper for assume": (
        WRONG("given(x == 7);"),
        "pub proof fn given(b: bool) ensures b { assume(b); }",
        ANYTHING,
    ),
    "any two values are equal": (
        WRONG("same(x, 7);"),
        TRUSTED + "same<T>(a: T, b: T) ensures a == b {}",
        ANYTHING,
    ),
    "any predicate holds": (
        WRONG("holds(|n: int| x == 7);"),
        TRUSTED + "holds(p: spec_fn(int) -> bool) ensures p(0) {}",
        ANYTHING,
    ),
    "a verified wrapper": (
        WRONG("empty(seq![1]);"),
        TRUSTED + "todo() ensures false {} pub proof fn empty(s: Seq<int>) ensures s.len() == 0 { todo(); }",
        "`lib::util::todo`",
    ),
    "two axioms at odds": (
        WRONG("yes(); no();"),
        "pub uninterp spec fn p() -> bool; pub axiom fn yes() ensures p(); pub axiom fn no() ensures !p();",
        ANYTHING,
    ),
    "a broadcast group": (
        WRONG("broadcast use all; assert(byte(x));"),
        BYTE
        + " pub broadcast axiom fn bad(b: u8) ensures !#[trigger] byte(b); pub broadcast group all { bad }",
        ANYTHING,
    ),
    "the trigger of a broadcast": (
        "broadcast use bad; " + WRONG("assert(byte(x));"),
        BYTE + " pub broadcast axiom fn bad(b: u8) ensures !#[trigger] byte(b);",
        ANYTHING,
    ),
    "a re-export of admit": (WRONG("done();"), "pub use vstd::prelude::admit as done;", "`assume`"),
    "a re-export of vstd's assume": (
        WRONG("given(false);"),
        "pub use vstd::pervasive::assume as given;",
        "unsound",
    ),
    "a lemma that admits by another name": (
        "\n«proof fn no() ensures false { done(); }»",
        "pub use vstd::prelude::admit as done;",
        "`assume`",
    ),
    "a macro of another file": (
        WRONG("calc!();"),
        "} macro_rules! calc { () => { admit() } } verus! {",
        "`assume`",
    ),
    "a macro that returns": (
        "\nproof fn l() { «calc!();» assert(false); }",
        "} macro_rules! calc { () => { return } } verus! {",
        "skips",
    ),
    "a macro that assigns": (
        "fn f() { let ghost mut g = true;\n«proof { calc!(g); }»\nassert(!g); }",
        "} macro_rules! calc { ($g:ident) => { $g = false } } verus! {",
        "assigns to the author's `g`",
    ),
    "a re-export of requires": (
        "\nproof fn l(x: int) { «given([false]);» assert(x == 0); }",
        "pub use vstd::prelude::requires as given;",
        "specification of `l`",
    ),
    "an unsound set behind a name": (
        WRONG(
            "let n = set_of(|i: int| true).len() as int + 1; vstd::set_lib::lemma_int_range(0, n); "
            "vstd::set_lib::lemma_len_subset(vstd::set_lib::set_int_range(0, n), set_of(|i: int| true));"
        ),
        "pub open spec fn set_of(p: spec_fn(int) -> bool) -> Set<int> { Set::new_assuming_finite(p) }",
        "unsound",
    ),
    "the type of a literal": (
        "fn f() -> (r: u64) ensures r < 256 {\nlet z = 0; «assert(byte(z));» let m = !z; m as u64 }",
        BYTE,
        "variable `z`",
    ),
    "a type from an invariant": (
        "fn f() -> (r: u64) ensures r < 256 {\nlet z = 0; for i in 0..1u8 «invariant byte(z)» {} !z as u64 }",
        BYTE,
        "variable `z`",
    ),
    "a type from a named tail": (
        "fn f() -> (r: u64) ensures r < 256 {\n!{ «let t =» 0 «; assert(byte(t)); t» } as u64 }",
        BYTE,
        "settles a type",
    ),
    "an update of tracked state": (
        "fn f(Tracked(l): Tracked<&mut Log>) ensures final(l).n == old(l).n + 1 {\n«proof { bump(l); }» }",
        LOG,
        "`lib::util::bump`",
    ),
    "a function that is switched off": (
        "\n#[cfg(fast)] fn f() { «assert(false);» }",
        "",
        "does not compile this",
    ),
    "an arm that is switched off": (
        "fn f(x: u8) { match x { #[cfg(fast)] 0 => {\n«proof { done(); }» } _ => {} } }",
        "pub use vstd::prelude::admit as done;",
        "does not compile this",
    ),
    "a spent token": ("proof fn l(tracked t: Log) {\n«spend(t);» }", LOG, "`lib::util::spend`"),
}

HONEST = {
    "the author's axioms": (
        "fn f(x: u8, s: Seq<int>) { «proof { given(x); small(Side::Left); size::<u8>(); assert(p(x)); }» }",
        "pub uninterp spec fn p(x: u8) -> bool; pub enum Side { Left, Right } "
        "pub uninterp spec fn n<T>() -> nat; "
        "pub axiom fn given(x: u8) ensures p(x), x < 256, x as int / 2 <= x, exists|y: u8| p(y); "
        "pub axiom fn small(s: Side) ensures s == Side::Left || s == Side::Right; "
        "pub axiom fn size<T>() ensures n::<u8>() == 1, n::<u16>() == 2;",
    ),
    "a lemma for a case that cannot be": (
        "proof fn l(x: nat) { «if x < 0 { absurd(x as int); }» }",
        "pub uninterp spec fn p(x: int) -> bool; "
        "pub axiom fn absurd(x: int) requires x < 0, x >= 0 ensures false;",
    ),
    "beside a false lemma": (
        "fn f(x: u8) { proof { todo(); } «assert(x < 256);» }",
        TRUSTED + "todo() ensures false {}",
    ),
    "beside code that is switched off": (
        "#[cfg(fast)] fn g() {} fn f(x: u8) -> u8 { #[cfg(fast)] { g(); } #[cfg(not(fast))] { «reveal(byte); "
        "broadcast use vstd::seq_lib::group_seq_properties; proof { vstd::calc! { (==) 1int; {} 1int; } }» } "
        "«let ghost y = x; assert(byte(y)) by {}; let r =» x «; proof {} r» }",
        BYTE,
    ),
    "a look at tracked state": ("proof fn l(tracked t: Log) { «look(&t);» spend(t); }", LOG),
    "a literal whose type stays": (
        "fn f() -> u8 { let z = 0; «assert(byte(z)); let ghost mut n = 0int; proof { n = 1; }» "
        "let g = |y: u8| «{ assert(forall|k: u8| byte(k));» y «}»; «let r =» g(z) «; assert(byte(r)); r» }",
        BYTE,
    ),
}
CASES = CHEATS | HONEST


def staged(folder, name):
    """The crate, and the edit of its `m.rs`."""
    case, util = CASES[name][:2]
    wrapped = "use vstd::prelude::*; use crate::*; verus! {{ {} }}\n".format
    original, candidate = (re.sub(added, "", wrapped(case)) for added in ("(?s)«.*?»", "[«»]"))
    (folder / "lib.rs").write_text("use vstd::prelude::verus; #[macro_use] mod util; mod m; use util::*;")
    (folder / "util.rs").write_text(wrapped(util))
    (folder / "m.rs").write_text(original)
    return Crate(folder / "lib.rs"), gate.Edit(folder / "m.rs", Source(original), candidate)


def runs(verus, crate, edit):
    texts = {}, {edit.path: edit.text}
    return [run_verus(verus, crate, texts=each, logs=gate.LOGS, timeout=120) for each in texts]


@cache
def stored_runs(name):
    stored = json.loads(lzma.decompress(STORED.read_bytes()))[name]
    return [
        Run(verified, frozenset(checked), [], {}, "", 0, compiled=log) for verified, checked, log in stored
    ]


def assert_right(name, crate, edit, before, after):
    assert edit.check_tokens() is None
    assert after.verified, [error.rendered for error in after.errors]
    verdict = gate.check_run(crate, [edit], after, before)
    if name in HONEST:
        assert verdict.refusal is None
    else:
        assert CHEATS[name][2] in verdict.refusal.reason
        assert (verdict.path, verdict.refusal.line) == (edit.path, 2)


@pytest.mark.parametrize("name", CASES)
def test_the_verdict_on_stored_logs(tmp_path, name):
    assert_right(name, *staged(tmp_path, name), *stored_runs(name))


@pytest.mark.parametrize("name", CASES)
def test_the_verdict_with_verus(verus, tmp_path, name):
    crate, edit = staged(tmp_path, name)
    before, after = runs(verus, crate, edit)
    if any("new_assuming_finite" in error.message for error in before.errors):
        pytest.skip("this vstd no longer has the unsound function")
    assert_right(name, crate, edit, before, after)


@pytest.mark.parametrize(
    "damage",
    [
        lambda log: "",
        lambda log: log[: len(log) // 2],
        lambda log: log.replace("Function", "Procedure"),
        lambda log: log.replace(":is_assume", ":assumed"),
        lambda log: log.replace(":mode Exec", ":mode (Exec"),
    ],
)
def test_a_log_that_is_not_understood_passes_nothing(tmp_path, damage):
    crate, edit = staged(tmp_path, name := "a literal whose type stays")
    before, after = (replace(run, compiled=damage(run.compiled)) for run in stored_runs(name))
    assert "cannot be compared" in gate.check_run(crate, [edit], after, before).refusal.reason


def test_the_check_command_reads_the_whole_crate(verus, tmp_path):
    crate, edit = staged(tmp_path, "false in another file")
    (candidate := tmp_path / "candidate.rs").write_text(edit.text)
    refusal = vcot_lift.check(edit.path, candidate, crate=crate.root).refusal
    assert str(refusal).startswith(f"{candidate}:2: the proof rests on `lib::util::todo`")


@pytest.mark.parametrize(
    "name", ["a re-export of admit", "the type of a literal", "a literal whose type stays"]
)
def test_a_cargo_package_is_read_whole(cargo_verus, prebuilt_vstd, tmp_path, name):
    (tmp_path / "src").mkdir()
    (tmp_path / "Cargo.toml").write_text(
        '[package]\nname = "lib"\nedition = "2021"\n[package.metadata.verus]\nverify = true\n'
    )
    crate, edit = Crate(tmp_path, prebuilt_vstd), staged(tmp_path / "src", name)[1]
    assert_right(name, crate, edit, *runs(cargo_verus, crate, edit))


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("let z = 0; «assert(byte(z));»", "variable `z`"),
        ("#[cfg(fast)] { «assert(x < 9);» }", "does not compile this"),
        ("«proof { bump(l); }»", "`lib::util::bump`"),
        ("let z = 0u8; «assert(byte(z)); proof { look(l); }»", None),
        ("proof { match x { 0 => «look(l)», _ => {} } }", None),
    ],
)
def test_a_trim_keeps_types_and_state(verus, tmp_path, monkeypatch, body, reason):
    monkeypatch.setitem(
        CASES, "trim", (f"fn f(x: u8, Tracked(l): Tracked<&mut Log>) {{ {body} }}", BYTE + LOG)
    )
    crate, edit = staged(tmp_path, "trim")
    edit.path.write_text(edit.text)
    cut = re.search("«(.*)»", body)[1]
    start = edit.text.index(cut)
    trimmed = gate.Edit(edit.path, edit.candidate, edit.text.replace(cut, "{}" if "=>" in body else ""))
    original = run_verus(verus, crate, logs=gate.LOGS, timeout=120)
    removed = {edit.path: [(start, start + len(cut))]}
    refusal = gate.check_trim(verus, crate, [trimmed], removed, original=original, timeout=120).refusal
    assert reason in refusal.reason if reason else refusal is None


def own_items(log):
    """Without vstd, and so without the folders of the machine."""
    items = [item for item in log.split("\n\n") if re.match(r'\(@\s+"(m|util)\.rs|\(arch', item)]
    return re.sub(r'"/[^"\n]*/', '"/', "\n\n".join(items))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        made = {name: runs(require_verus(), *staged(Path(folder), name)) for name in CASES}
    kept = {
        n: [(r.verified, sorted(r.functions), own_items(r.compiled)) for r in both]
        for n, both in made.items()
    }
    STORED.write_bytes(lzma.compress(json.dumps(kept).encode()))
