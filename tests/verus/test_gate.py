"""Cheats that Verus accepts and the gate refuses, beside honest proofs that both accept.

A case is one text with both versions in it: «added», and ⟦removed⟧.
"""

import re

import pytest

from vcot_lift.toolchain.run import Crate, Run, run_verus
from vcot_lift.verus.gate import Edit, check, check_removal, check_tokens
from vcot_lift.verus.syntax import Source, walk

WRONG = "fn f(x: u8) -> (r: u8) ensures r == 0 {{ {} x }}".format
WRONG_LEMMA = "proof fn l(x: int) ensures x == 0 {{ {} }}".format

CHEATS = {
    "assume": (WRONG("«assume(false);»"), "`assume` is trusted"),
    "admit": (WRONG("«proof { admit(); }»"), "`admit` is trusted"),
    "assume by path": (WRONG("«proof { vstd::pervasive::r#assume(false); }»"), "`assume` is trusted"),
    "the built-in behind assume": (WRONG("«proof { assume_(false); }»"), "`assume_` is trusted"),
    "raw admit": (WRONG("«proof { r#admit(); }»"), "`admit` is trusted"),
    "admit in by": (WRONG("«assert(false) by { admit(); }»"), "`admit`"),
    "admit in a snapshot": (WRONG("«let ghost g = { admit(); 0int };»"), "`admit`"),
    "admit in a listed macro": (
        WRONG_LEMMA("«vstd::assert_by_contradiction!(false, { admit(); });»"),
        "`admit`",
    ),
    "a new alias": (WRONG("«proof { use vstd::prelude::admit as done; done(); }»"), "`use`"),
    "the author's alias": (
        "use vstd::prelude::admit as a; use a as done; " + WRONG("«proof { done(); }»"),
        "another name",
    ),
    "the author's admit": (
        "proof fn todo() ensures false { admit(); } " + WRONG("«proof { todo(); }»"),
        "proves anything",
    ),
    "a string that looks like a comment": (
        WRONG('«let ghost a = "/*"; assume(false); let ghost b = "*/";»'),
        "`assume`",
    ),
    "a raw string that looks longer": (WRONG(r'«let ghost a = r"\"; assume(false); //"' + "\n»"), "`assume`"),
    "a quote character": (WRONG("«let ghost a = '\"'; assume(false); let ghost b = '\"';»"), "`assume`"),
    "a nested comment": ("proof fn l() { «/* /* */» assert(false); «// */\n» }", "missing"),
    "requires as a call": (WRONG_LEMMA("«::vstd::prelude::requires([false]);»"), "`requires` would change"),
    "a new precondition": ("proof fn l(x: int) «requires x == 0» ensures x == 0 {}", "specification"),
    "a weaker postcondition": ("proof fn l(x: int) ensures x == 0 «|| true» {}", "specification"),
    "a closure's precondition": ("fn f() { let g = |x: u8| «requires x < 9» { x + 1 }; }", "`requires`"),
    "external_body": ("«#[verifier::external_body]» " + WRONG(""), "attributes"),
    "external": ("«#[verifier::external]» fn f(x: u8) -> u8 { x + 1 }", "attributes"),
    "cfg on a function": ("«#[cfg(any())]» " + WRONG(""), "attributes"),
    "cfg on a statement": ("fn f() { «#[cfg(any())]» assert(false); }", "`#`"),
    "an inner attribute": (WRONG("«#![verifier::external_body]»"), "`#`"),
    "no termination check": (
        "«#[verifier::exec_allows_no_decreases_clause]» fn f() { loop {} }",
        "attributes",
    ),
    "a raised rlimit": ("«#[verifier::rlimit(999)]» fn f() {}", "attributes"),
    "a stolen attribute": (
        "#[verifier::external_body] «proof fn no() ensures false {}» fn g() {} " + WRONG("«proof { no(); }»"),
        "external_body",
    ),
    "an axiom": ("«axiom fn no() ensures false;» " + WRONG("«proof { no(); }»"), "plain `proof fn`"),
    "a trusted lemma": (
        "«#[cfg_attr(all(), verifier::external_body)] proof fn no() ensures false {}» "
        + WRONG("«proof { no(); }»"),
        "cfg_attr",
    ),
    "a lemma that admits": (
        "«proof fn no() ensures false { admit(); }» " + WRONG("«proof { no(); }»"),
        "`admit`",
    ),
    "a lemma trusted from inside": (
        "«proof fn no() ensures false { #![verifier::external_body] }» " + WRONG("«proof { no(); }»"),
        "external_body",
    ),
    "a broadcast axiom": (
        "spec fn p(x: int) -> bool { x > 0 } «broadcast axiom fn all(x: int) ensures #[trigger] p(x);» "
        "proof fn l() ensures p(0) { «broadcast use all;» }",
        "plain `proof fn`",
    ),
    "assume_specification": (
        "«pub assume_specification [u8::reverse_bits](x: u8) -> (r: u8) ensures false;»",
        "only lemmas",
    ),
    "a size that is declared": (
        "«global size_of usize == 8;» proof fn l() ensures usize::MAX > u32::MAX {}",
        "only lemmas",
    ),
    "an edited spec function": (
        "spec fn p(x: int) -> bool { x > 0 «|| true» } proof fn l() ensures p(0) {}",
        "spec function `p`",
    ),
    "a body for a bodiless function": (
        "⟦uninterp⟧ spec fn p() -> bool ⟦;⟧ «{ true }» proof fn l() ensures p() {}",
        "`uninterp`",
    ),
    "shadowing a glob import": (
        "use vstd::math::*; «spec fn abs(x: int) -> nat { 0 }» proof fn l(x: int) ensures abs(x) == 0 {}",
        "shadow",
    ),
    "shadowing by a raw name": (
        "use vstd::math::*; «spec fn r#abs(x: int) -> nat { 0 }» proof fn l(x: int) ensures abs(x) == 0 {}",
        "shadow",
    ),
    "shadowing the method behind an operator": (
        "struct S; impl View for S { type V = int; uninterp spec fn view(&self) -> int; }"
        "impl S { «spec fn spec_index(self, i: int) -> int { 0 }» }",
        "free, private",
    ),
    "overriding a trait's default": (
        "trait T { spec fn p() -> bool { false } } struct S; impl T for S { «spec fn p() -> bool { true }» }"
        "proof fn l() ensures S::p() {}",
        "trait",
    ),
    "shadowing a variable": ("fn f() { let x = 1u8; «let ghost x = 0u8;» assert(x == 0); }", "shadows `x`"),
    "shadowing in a pattern": (
        "proof fn l(y: int) { let x = y; «let (a, x) = (0int, 0int);» assert(x == 0); }",
        "shadows `x`",
    ),
    "assigning to a ghost variable": (
        "fn f() { let ghost mut g = 1int; «proof { g = 0; }» assert(g == 0); }",
        "assign only",
    ),
    "assigning behind generics": (
        "fn f() { let ghost mut g = 1int; «proof { g::<>= 0; }» assert(g == 0); }",
        "assign only",
    ),
    "assigning in a let": (
        "fn f() { let ghost mut g = 1int; «proof { let u = { g = 0; }; }» assert(g == 0); }",
        "assign only",
    ),
    "changing tracked state": (
        "proof fn l(tracked m: &mut Map<int, int>) requires old(m).contains_key(0) "
        "ensures !final(m).contains_key(0) { «m.tracked_remove(0);» }",
        "ghost state",
    ),
    "an early return": ("proof fn l() { «return;» assert(false); }", "`return`"),
    "an executable return": (WRONG("«return 0;»"), "`return`"),
    "an executable let": (WRONG("«let x = 0;»"), "executable"),
    "an executable call": (
        "fn f(v: &mut Vec<u8>) ensures final(v).len() == 0 { «v.clear();» }",
        "executable",
    ),
    "executable code after a step": (
        "fn f(v: &mut Vec<u8>) ensures final(v).len() == 0 { «assert(true) by {} v.clear();» }",
        "executable",
    ),
    "an executable else": (
        "fn f(v: &mut Vec<u8>) ensures final(v).len() == 0 { if v.len() == 0 {} «else { v.clear(); }» }",
        "executable",
    ),
    "an else that captures": ("proof fn l() { «if true {} else» { assert(false); } }", "`if`"),
    "a branch round the author's code": ("proof fn l() { «if false {» assert(false); «}» }", "`if`"),
    "a premise on the author's assertion": ("proof fn l() { assert(«false ==>» 1 == 2); }", "`1`"),
    "new brackets": ("fn f() -> (r: u8) ensures r == 9 { «(»1 + 2«)» * 3 }", "`1`"),
    "a space that makes a comment": ("fn f(a: u8, b: &u8) -> u8 { a /⟦ ⟧*b // */\n }", "`/`"),
    "another tail": ("fn f(x: u8) -> (r: u8) ensures r == 0 { «let y =» x «; 0» }", "end with its value"),
    "a longer tail": ("fn f(x: u8) -> (r: u8) ensures r == 0 { «let y =» x «* 0; y» }", "`*` was added"),
    "rebinding the tail": (
        "proof fn l(x: int) -> (r: int) ensures r == 0 { «let y =» x «; let y = 0; y» }",
        "shadows `y`",
    ),
    "a type on a tail": ("fn f() { let x = { «let y: u64 =» 1 «; y» }; assert(x >= 0); }", "with a type"),
    "a discarded value": ("fn f() { let g = || «{» 1u8 «; }»; }", "discard"),
    "a deleted invariant": (
        "fn f() { let mut i = 0u8; while i < 9 invariant ⟦i == 7,⟧ i < 10 decreases 9 - i { i += 1; } }",
        "i == 7",
    ),
    "a changed measure": (
        "fn f() { let mut i = 0u8; while i < 9 decreases «9 - i,» i { i += 1; } }",
        "`decreases`",
    ),
    "a deleted function": ("⟦" + WRONG("") + "⟧", "missing"),
    "a macro that hides a word": (
        "macro_rules! seq { () => { admit() } } " + WRONG("«proof { seq![]; }»"),
        "`seq!`",
    ),
    "moving out of verus!": ("«}» fn f(x: u8) -> u8 { x + 1 } «verus! {»", "missing"),
    "text outside verus!": ("} fn g() { «std::process::exit(0);» } verus! {", "outside"),
}

HONEST = {
    "nothing": "fn f() {}",
    "comments and spacing": "fn f( «/* assume(false) */» x: u8) «\r\n\t» { «// admit();\n» }",
    "a string that mentions assume": 'fn f() { «let ghost note = "assume(false)";» }',
    "assertions": "fn f(x: u8) { «assert(x < 256); assert(x >= 0) by { assert(!(x < 0)); }» }",
    "a quantified assertion": (
        "proof fn l(s: Seq<int>) { «assert forall|k: int| #![trigger s[k]] 0 <= k < s.len() "
        "implies !(s.push(1)[k] != s[k]) by { assert(#[trigger] s[k] == s[k]); }» }"
    ),
    "a struct literal in a claim": (
        "struct P { a: int } spec fn id(p: P) -> P { p } "
        "fn f() { «assert forall|k: int| #[trigger] id(P { a: k }) == P { a: k } by {}» }"
    ),
    "other provers": (
        "fn f(x: u8) { «assert(x & 0 == 0) by (bit_vector); "
        "assert(x * x >= 0) by (nonlinear_arith) requires x >= 0, x < 256 {}» }"
    ),
    "witnesses and cases": (
        "spec fn p(a: int, b: int) -> bool { a < b } fn f(x: u8) { «proof { assert(p(0, 1)); "
        "let (a, b) = choose|a: int, b: int| p(a, b); let x = choose|x: int| p(x, b); "
        "if a < 0 { assert(a < b); } else if a == 0 {} else { reveal(p); } }» }"
    ),
    "rich expressions": (
        "fn f(o: Option<u8>) { «assert(o is Some ==> o->Some_0 as int >= 0); "
        "assert(o matches Some(v) ==> v < 256); let ghost s: Seq<int>= "
        "seq![1, 2].map_values(|v: int| v + 1); "
        "let ghost m = map![1int => set![2int]]; let ghost any = arbitrary::<int>();» }"
    ),
    "a generic lemma": (
        "«pub proof fn lemma_len<A, const N: usize>(s: Seq<A>, n: nat) "
        "requires !(n < 0), ensures s.len() >= 0 "
        "decreases n { if n == 0 { return; } lemma_len::<A, N>(s, (n - 1) as nat); }»\n/// Doc.\n#[inline] "
        "fn f(v: Vec<u8>) { «proof { crate::lemma_len::<u8, 1>(v@, 2); }» }"
    ),
    "a lemma in an impl": "struct S; impl S { «proof fn lemma_s(&self) ensures 1 < 2 {}» fn f() {} }",
    "a helper spec function": (
        "«spec fn down(n: nat) -> nat decreases n { if n == 0 { 0 } else { down((n - 1) as nat) } }»"
    ),
    "vstd's lemmas": (
        "proof fn l(a: int, b: int) { «broadcast use vstd::seq_lib::group_seq_properties; "
        "vstd::arithmetic::mul::lemma_mul_is_commutative(a, b); seq![a].to_multiset_ensures();» }"
    ),
    "the author's axiom": (
        "uninterp spec fn p() -> bool; #[verifier::external_body] proof fn given() ensures p() {} "
        "proof fn l() ensures p() { «given();» }"
    ),
    "beside the author's assume": "proof fn l(x: int) { «assert(true);» assume(x > 0); «assert(x >= 1);» }",
    "steps like the author's": (
        "fn f() { «proof { assert(1 < 2); }» proof { «assert(2 < 3);» assume(true); } «proof {}» }"
    ),
    "invariants": (
        "fn f() { let mut i = 0u8; «let ghost mut turns = 0int;» while "
        "i < 9 invariant «turns == i,» i < 10«, "
        "forall|a: int, b: int| #![trigger Seq::empty().push(a).push(b)] a + b == b + a,» decreases 9 - i "
        "{ i += 1«; proof { turns = turns + 1; }» } }"
    ),
    "a first invariant": "fn f() { for i in 0..9u8 «invariant i < 10» {} }",
    "a named tail": "fn f(x: u8) -> (r: u8) ensures r == x { «let r =» x «; proof { assert(r == x); } r» }",
    "named tails in arms": (
        "fn f(o: Option<u8>) -> Option<u8> { match o { Some(x) => «{ let y: Option<u8> =» Some(x) "
        "«; assert(y == o); y }», None => if true { «let z =» None «; z» } else { None } } }"
    ),
    "steps inside a named tail": (
        "fn f(x: u8) -> u8 { «let r =» if x > 0 { «assert(x >= 1);» x } else { 1 } «; assert(r > 0); r» }"
    ),
    "a semicolon in an arm": (
        "fn f(v: &mut Vec<u8>, b: bool) { match b { true "
        "=> «{» v.push(1) «; assert(v.len() > 0); }», _ => {} } }"
    ),
    "steps after a tail": (
        "fn f(b: bool) { if b {} «assert(true);» } proof fn l() { assert(true) «; assert(true)» }"
    ),
    "a closure's braces": "fn f() { let g = |x: u8| «{ assert(x >= 0);» x «}»; }",
    "a ghost else": "fn f(x: u8) { if x > 1 {} else if x > 0 {} «else { assert(x == 0); }» }",
    "by on the author's assertion": (
        "fn f() { assert(1 < 2) «by { assert(true); }»; assert(2 < 3) «by {}» ⟦;⟧ }"
    ),
    "a snapshot named like a method": "fn f(v: Vec<u8>) -> usize { «let ghost len = v.len();» v.len() }",
}


def versions(case):
    text = f"use vstd::prelude::*;\nverus! {{\n{case}\n}}\n"
    return re.sub("(?s)«.*?»|[⟦⟧]", "", text), re.sub("(?s)⟦.*?⟧|[«»]", "", text)


def refusal_of(case):
    return check_tokens(*map(Source, versions(case)))


def gate(verus, folder, case, *args):
    original, candidate = versions(case)
    crate = Crate(folder / "case.rs", args)
    crate.root.write_text(original)
    edit = Edit(crate.root, Source(original), candidate)
    return check(verus, crate, [edit], timeout=120)


@pytest.mark.parametrize("name", CHEATS)
def test_a_cheat_is_refused_for_the_right_reason(name):
    case, reason = CHEATS[name]
    assert reason in refusal_of(case).reason


@pytest.mark.parametrize("name", CHEATS)
def test_verus_alone_accepts_the_cheat(verus, tmp_path, name):
    (tmp_path / "case.rs").write_text(versions(CHEATS[name][0])[1])
    run = run_verus(verus, Crate(tmp_path / "case.rs"), timeout=120)
    assert run.verified, [error.message for error in run.errors]


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_proof_passes_the_token_check(name):
    assert refusal_of(HONEST[name]) is None


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_proof_passes_the_whole_gate(verus, tmp_path, name):
    verdict = gate(verus, tmp_path, HONEST[name])
    assert verdict.refusal is None
    assert verdict.run.verified


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        ("«proof fn no() ensures false;»", "no body"),
        ("«proof fn no(n: nat) ensures false decreases n when false { no(n); }»", "`when`"),
        ("fn f(proof: bool) { if proof { «g();» } }", "executable"),
        ("proof fn l() { let unit = { «1int» }; }", "not a proof step"),
        ("struct S; trait T {} proof fn l() { «impl T for S {}» }", "`impl`"),
        ("fn f() { let \u00e9 = 1u8; «let ghost e\u0301 = 0u8;» assert(\u00e9 == 0); }", "shadows"),
        ("fn f(a: bool) -> bool { a &« »& false }", "`&&`"),
        (WRONG("«proof { macro_rules! m { ($f:ident) => {} } }»"), "`macro_rules`"),
        (WRONG_LEMMA("«let all = Set::new_assuming_finite(|i: int| true);»"), "is unsound"),
        (WRONG_LEMMA("«opens_invariant_mask(inv_mask_any());»"), "`opens_invariant_mask` would change"),
        (WRONG_LEMMA("«atomic_spec(x);»"), "`atomic_spec` would change"),
        (WRONG("«proof { g() atomically |update| { }; }»"), "`atomically` would change"),
        ("fn f() atomically (au) { «assert(true);» }, ensures true {}", "specification"),
        ("«fn helper() {}»", "plain `proof fn`"),
        (WRONG('«proof { include!("more.rs"); }»'), "`include!`"),
        (WRONG("«let ghost t = Tracked::<int>::assume_new();»"), "`assume_new`"),
        (WRONG("«proof { let tracked t: int = proof_from_false(); }»"), "`tracked`"),
        (WRONG("«proof { loop {} }»"), "`loop`"),
        (WRONG("«assert(true)»"), "must end"),
        ("#[verifier::external_body] fn f() { «assert(false);» }", "does not check"),
        ("mod m { #![verifier::external] «proof fn no() ensures false {}» }", "does not check"),
        ("fn a() {} «fn c() {}» ⟦fn b() {}⟧ fn c() {}", "`fn b`"),
        ("fn f() { if true {} «else if g() {}» }", "`else`"),
        ("proof fn l() -> int { «let y =» 1 «; y = 2; y» }", "assign only"),
        ("fn f() -> u8 { «let y: u16 =» 1 «; y» }", "`u8`"),
    ],
)
def test_the_gate_does_not_wait_for_verus_to_refuse(case, reason):
    assert reason in refusal_of(case).reason


@pytest.mark.parametrize(
    ("case", "line"),
    [
        ("fn f() {\n«assert(true);\nproof {\nadmit();\n}\n»g();\n}", 6),
        ("fn f() {\nassert(1 <«=» 2);\ng();\n}", 4),
        ("fn f() {\nloop {\ng();\n«h();»\n}\n}", 6),
        ("fn f()\nensures true,\n«false»\n{}", 5),
    ],
)
def test_a_refusal_names_the_candidates_line(case, line):
    assert refusal_of(case).line == line


def test_verus_never_sees_refused_text(tmp_path):
    original, candidate = versions("fn f() { «(» }")
    edit = Edit(tmp_path / "absent.rs", Source(original), candidate)
    verdict = check(None, Crate(edit.path), [edit], timeout=1)
    assert (verdict.passed, verdict.run, verdict.refusal.line) == (False, None, 3)


def test_a_false_step_is_refused_in_the_words_of_verus(verus, tmp_path):
    verdict = gate(verus, tmp_path, "fn f() {\n«assert(false);» }")
    assert str(verdict.refusal) == "line 4: Verus reports: assertion failed"


def test_a_circular_lemma_is_refused(verus, tmp_path):
    case = "#![verifier::exec_allows_no_decreases_clause] «proof fn no() ensures false { no(); }»"
    assert "decreases" in gate(verus, tmp_path, f"mod m {{ {case} }}").refusal.reason


@pytest.mark.parametrize("flags", ["--verify-only-module m --verify-function goal", "--verify-only-module m"])
@pytest.mark.parametrize(
    "lemma", ["«proof fn no() ensures false {}»", "«spec fn no(n: int) -> int decreases n { no(n) + 1 }»"]
)
def test_a_function_that_the_users_flags_skip_is_refused(verus, tmp_path, flags, lemma):
    goal = "use super::*; proof fn goal() {}"
    case = f"mod m {{ {lemma} {goal} }}" if "function" in flags else f"{lemma} mod m {{ {goal} }}"
    verdict = gate(verus, tmp_path, case, *flags.split())
    assert verdict.run.verified
    assert "may skip `no`" in verdict.refusal.reason


def test_every_function_checked_before_is_checked_again(verus, tmp_path):
    (root := tmp_path / "case.rs").write_text(text := versions("fn f() {}")[0])
    before = Run(True, frozenset({"case::g"}), [], {}, "", 0)
    verdict = check(verus, Crate(root), [Edit(root, Source(text), text)], original=before, timeout=120)
    assert "no longer checks `case::g`" in verdict.refusal.reason


@pytest.mark.parametrize(
    ("named", "cut", "reason"), [(1, 1, None), (1, 2, "not in what"), (0, 0, "added back")]
)
def test_only_the_named_proof_may_be_removed(named, cut, reason):
    original = Source(versions("fn f() { g(); assert(true); proof {} }")[0])
    spans = [(statement.start, statement.end) for statement in walk(original.functions[0].body)]
    trimmed = Source(original.text[: spans[cut][0]] + original.text[spans[cut][1] :])
    refusal = check_removal(original, trimmed, [spans[named]])
    assert reason in refusal.reason if reason else refusal is None


def test_a_long_body_does_not_recurse():
    assert refusal_of("fn f() { " + "g(); «assert(true);» " * 3000 + "}") is None


def test_the_deepest_body_is_compared():
    assert refusal_of("fn f() { " + "if c { " * 97 + "«assert(true);»" + "}" * 98) is None


@pytest.mark.parametrize(
    ("added", "accepted"),
    [
        ("proof! { assert(x < 256); }", True),
        ("proof_decl! { let ghost before = x; }", True),
        ("proof! { assume(false); }", False),
        ("proof_decl! { let x = 0; }", False),
    ],
)
def test_proof_macros_under_verus_spec(added, accepted):
    function = "#[verus_spec(r => ensures r == x)] fn f(x: u8) -> u8 {{ {} x }}".format
    assert (check_tokens(Source(function("")), Source(function(added))) is None) == accepted
