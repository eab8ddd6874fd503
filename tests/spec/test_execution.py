from random import Random

import pytest

from vcot_lift.spec.harness import Failure, Harness, is_allowed
from vcot_lift.spec.mutants import Implementation, mutants
from vcot_lift.spec.subset import excluded_items, unused_functions
from vcot_lift.spec.types import Unsupported
from vcot_lift.verus.syntax import Source


@pytest.mark.parametrize(
    "body",
    [
        "{ unsafe { g() } }",
        '{ std::fs::remove_file("x"); }',
        "{ r#std::process::exit(0) }",
        "{ use std::{vec, fs}; }",
        "{ use std as s; }",
        "{ use include_str as vec; }",
        '{ println!("x") }',
        '{ include!("other.rs") }',
        "{ #[verifier::external_body] fn g() {} }",
        "{ #[verifier(external)] fn g() {} }",
        "{ #[cfg_attr(all(), no_mangle)] fn g() {} }",
        '{ extern "C" { fn g(); } }',
        "{ mod other; }",
        "{ vstd::pervasive::print_u64(1) }",
        "{ vstd::simple_pptr::PPtr::<u8>::empty(); }",
        "{ crate::vcot_step() }",
        "{ 1 } fn g() { 2 }",
        "{ 1 ",
    ],
)
def test_code_outside_the_subset_is_not_allowed(body):
    assert not is_allowed(Implementation("", body))


def test_ordinary_code_is_allowed():
    assert is_allowed(
        Implementation("", "{ let cell = vec![1]; if !(cell[0] > std::u8::MAX) { return !(true); } }")
    )


def test_what_depends_on_an_excluded_item_is_excluded():
    source = Source("""use std::io; use vstd::prelude::*; fn main() {} fn outside() {}
        verus! {
            fn direct() { outside() }
            mod inner { fn indirect() { super::direct() } fn fine(main: u8, direct: u8) {} }
            #[verifier::external_body] proof fn erased() {}
            impl Drop for S { #[verifier::external_body] fn drop(&mut self) {} }
        }""")
    names = {item.name or item.keyword for item in excluded_items(source)}
    assert names == {"use", "main", "outside", "direct", "indirect", "impl"}


def test_exclusion_follows_an_assumed_specification_but_not_a_namesake_in_std():
    source = Source("""verus! { assume_specification [u32::count_ones] (x: u32) -> u32;
        impl Log { #[verifier::external_body] fn new() {} }
        fn ones(x: u32) { x.count_ones(); } fn logs() { Log::new(); } fn fine() { Vec::new(); } }""")
    reasons = {item.name: reason for item, reason in excluded_items(source).items()}
    assert reasons["ones"] == "`count_ones`, which uses `assume_specification`"
    assert ("logs" in reasons, "fine" in reasons) == (True, False)


def test_functions_that_nothing_leads_to_are_unused(target_of):
    target = target_of("""fn f() { a() } fn a() {} fn b() { c() } fn c() {}
        spec fn d() -> int { 0 } impl View for S { spec fn view(&self) -> int { d() } }""")
    assert {item.name for item in unused_functions(target.source, target.function, ())} == {"b", "c"}


def test_mutants_change_only_what_runs(target_of):
    target = target_of("""fn f(v: &(Vec<u8>, u8)) -> u8 {
        let w: Vec<Vec<u8>> = Vec::<Vec<u8>>::new();
        let ghost g = 5 + 5;
        while *v.1 < 7 invariant 1 < 2 { proof { assert(3 > 2); } break; }
        assert(true);
    }""")
    programs = mutants(target, Random(0))
    assert [program.description.partition(" ")[2] for program in programs] == [
        "`<` becomes `<=`", "`<` becomes `>`", "`7` becomes `6`", "`7` becomes `8`", "`break;` is removed",
    ]  # fmt: skip
    assert programs[0].description.startswith("6:20:")
    assert not any("assert" in program.body or "invariant" in program.body for program in programs)


def test_every_way_of_failing_is_a_result(engine_of):
    engine = engine_of("fn f(n: u8) -> (r: Vec<u8>) { vec![n] }")
    bodies = {
        "{ vec![n + 255] }": [((255,),), Failure.PANIC],
        "{ while n > 0 {} vec![] }": [((),), Failure.ENDLESS],
        "{ fn down(n: u8) -> u8 { down(n) } vec![if n == 0 { down(n) } else { n }] }": [
            Failure.CRASH,
            ((1,),),
        ],
        "{ vec![0; n as usize * 100_000] }": [((),), Failure.OVERLONG],
        "{ Vec::with_capacity(if n == 0 { 2_000_000_000 } else { 0 }) }": [Failure.CRASH, ((),)],
    }
    programs = [Implementation("", body) for body in bodies]
    # The last is within our own check, and is stopped by Verus's: it has no specification for `leak`.
    refused = [
        Implementation("", body) for body in ("{ n }", "{ unsafe { vec![] } }", "{ vec![n].leak(); vec![] }")
    ]
    with Harness(engine.runner, engine.target, [*refused, *programs]) as harness:
        assert harness.others == programs
        real, *others = harness.run([harness.real, *programs], [(0,), (1,)])
    assert real == [((0,),), ((1,),)]
    assert others == list(bodies.values())


def test_a_function_outside_the_subset_is_never_compiled(engine_of):
    engine = engine_of("#[verifier::external_body] fn f() {}")
    with pytest.raises(Unsupported, match="not run, because it uses `external_body`"):
        Harness(engine.runner, engine.target, [])
