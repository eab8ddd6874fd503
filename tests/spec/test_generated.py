"""The Verus and Rust that we write about a function."""

import pytest

from vcot_lift.evaluate.values import Variant
from vcot_lift.spec import probes
from vcot_lift.spec.harness import assembled, copy_of, is_allowed
from vcot_lift.spec.mutants import Implementation, without_proof
from vcot_lift.spec.target import SpecTarget, select
from vcot_lift.spec.tightness import TIGHT, TwoOutputs
from vcot_lift.spec.types import Unsupported
from vcot_lift.verus.syntax import Source


def harness_of(target):
    return assembled(target, {"0": copy_of(target, Implementation("", target.body), 0)}).text


@pytest.mark.parametrize(
    ("clause", "restated"),
    [
        ("*final(n) == *old(n)", "*vcot_final_n == *n"),
        ("r == (S { n: *final(n) })", "r == (S { n: *vcot_final_n })"),
        ("super::super::g() == self::g()", "super::super::super::g() == super::g()"),
        ("r.n == 0", "r.n == 0"),
    ],
)
def test_a_clause_means_the_same_in_a_probe(target_of, clause, restated):
    target = target_of("struct S { n: u8 } fn f(n: &mut u8) -> (r: S) { S { n: 0 } }")
    assert probes.definition(target, "p", clause, post=True) == (
        f"spec fn p(n: &u8, r: crate::S, vcot_final_n: &u8) -> bool {{\n({restated})\n}}"
    )


def test_a_claim_pins_every_part_of_a_call(target_of):
    target = target_of("fn f(v: &[u8], o: Option<bool>) -> (r: i8) requires v.len() > 0 ensures r < 0 { 0 }")
    lines = probes.claim(target, "c", ((7,), Variant("Some", (False,))), (-2,)).splitlines()
    assert [line.strip(" ,") for line in lines[1:-1]] == [
        "requires", "v@.len() == 1", "v@[0] as int == 7int", "vcot_outside_3 == v@[-1]",
        "(o is Some)", "!o->Some_0", "r as int == -2int",
        "ensures", "(v.len() > 0)", "(r < 0)",
    ]  # fmt: skip


def test_only_hidden_bodies_that_exist_are_revealed(target_of):
    target = target_of("""fn f() {} struct T; spec fn plain() -> int { 0 }
        #[verifier::opaque] spec fn hidden() -> int { 0 }
        #[cfg(any())] #[verifier::opaque] spec fn absent() -> int { 0 }
        impl T { spec fn depth(n: nat) -> int decreases n { 0 } }""")
    assert probes.revelations(target, 9) == (
        "reveal_with_fuel(crate::hidden, 1); reveal_with_fuel(crate::T::depth, 9);"
    )


def test_tightness_compares_collections_at_any_index_and_offers_the_authors_quantifier_there(target_of):
    target = target_of("""fn f() -> (r: Option<Vec<u8>>)
        ensures forall|i: int| 0 <= i < 3 ==> #[trigger] r->0[2 * i] == 0 { None }""")
    premise = TwoOutputs(target, [], ["post"])
    assert premise.accepted == ["post(r_vcot_1)", "post(r_vcot_2)"]
    assert "r_vcot_1->Some_0@[vcot_index_0] == r_vcot_2->Some_0@[vcot_index_0]" in premise.same
    lemmas = premise.tightness()
    assert "#[trigger]" not in lemmas["vcot_instance_0"]
    assert "vcot_instance_0(r_vcot_2, vcot_index_0 / 2)" in lemmas[TIGHT]


def test_a_harness_counts_steps_and_keeps_what_verus_calls_implicitly(target_of):
    target = target_of("""enum C { A(u8), B } fn spare() {}
        impl C { spec fn view(&self) -> int { 0 } spec fn spec_index(&self, i: int) -> int { 0 } }
        fn f(c: &mut C) ensures final(c)@ == old(c)[0] { loop invariant 1 < 2 { } }""")
    text = harness_of(target)
    assert "fn vcot_program_0(c: &mut C)  { crate::vcot_step();  loop  { crate::vcot_step();  } }" in text
    assert ["fn view" in text, "fn spec_index" in text, "fn spare" in text] == [True, True, False]
    assert "Self::A { 0: field_0,  } => { write(&0, line); write(&field_0, line);  }" in text


def test_an_import_of_what_may_not_run_stays_valid(target_of):
    target = target_of("use m::log; mod m { #[verifier::external_body] pub fn log() { g() } } fn f() {}")
    assert "mod m { #[verifier::external] pub fn log() {} }" in harness_of(target)


def test_a_type_of_another_module_is_opened_to_our_code(target_of):
    target = target_of("""mod a { mod b { pub struct S<'x>(pub(super) u8, pub (u8, u8), &'x u8); } }
        fn f(s: S<'_>) {}""")
    opened = "pub(crate) mod b { pub struct S<'x>(pub(crate) u8, pub (u8, u8), pub(crate) &'x u8); }"
    assert target.inputs[0].type.rust == "crate::a::b::S<'static>"
    assert opened in harness_of(target)
    assert opened in probes.in_module(target, {}).text


def test_a_type_is_found_by_its_path_and_its_fields_from_its_own_module(target_of):
    target = target_of("""struct P(u8); type Result<T> = core::result::Result<T, bool>;
        mod m { pub struct P(i8); pub struct Q(P); } fn f(p: m::P, q: m::Q) -> Result<P> {}""")
    p, q = (variable.type for variable in target.inputs)
    assert p.rust == q.variants["Q"]["0"].rust == "crate::m::P"
    assert target.outputs[0].type.rust == "::core::result::Result<crate::P, bool>"


def test_a_pattern_for_the_result_is_bound_in_each_clause(target_of):
    target = target_of("fn f() -> ((a, b): (u8, u8)) ensures a < b { (0, 1) }")
    assert target.ensures == ["({ let (a, b) = result; (a < b) })"]
    assert "fn f() -> (result: (u8, u8))" in target.with_postcondition([])


def test_a_contract_in_an_attribute_is_not_passed_over_in_silence():
    source = Source("#[verus_spec(r => ensures r == 1)] fn f() -> u8 { 1 } fn g() {}")
    (function,) = select(source, None)
    with pytest.raises(Unsupported, match="verus_spec"):
        SpecTarget(source, function)


def test_code_that_is_named_like_a_proof_still_runs():
    assert without_proof("{ broadcast use g; broadcast(1); hide = 2; reveal(g); }") == (
        "{  broadcast(1); hide = 2;  }"
    )


@pytest.mark.parametrize(
    ("path", "allowed"),
    [("vstd::math::max as larger", True), ("vstd::thread as t", False), ("crate::m as vec", False)],
)
def test_an_import_may_rename_what_it_cannot_disguise(path, allowed):
    assert is_allowed(Implementation("", f"{{ use {path}; }}")) == allowed
