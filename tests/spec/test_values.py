import json
from random import Random

import pytest

from vcot_lift.errors import BadInput
from vcot_lift.spec.generate import Generator, constants, near_outputs, smallest
from vcot_lift.spec.target import select
from vcot_lift.spec.types import Unsupported
from vcot_lift.spec.values import from_json, from_numbers, to_numbers, to_rust

TYPES = """
const WIDTH: usize = 2;
type Row = [i8; WIDTH];
pub struct Pair<T>(pub T, pub(crate) bool);
enum Tree { Leaf, #[allow(dead_code)] Node { left: Box<Self>, key: char } }
"""
EVERY_KIND = """fn f<'a>(a: u128, b: &'a str, c: &mut Vec<Vec<i64>>, d: &[Row], e: Option<(Pair<u8>, String)>,
    g: Result<Tree, ()>) {}"""


def test_seeds_and_mutations_keep_their_types_through_every_format(target_of):
    inputs = target_of(TYPES + EVERY_KIND).inputs
    generator = Generator(Random(0), [-1, 0xD800, 2**200])
    for _ in range(100):
        seed = generator.seed(inputs)
        generator.learn(inputs, seed)
        for values in (seed, generator.mutate_one(inputs, seed), *list(near_outputs(inputs, seed))[::9]):
            assert inputs.from_json(json.loads(json.dumps(inputs.to_json(values)))) == values
            for variable, value in zip(inputs, values, strict=True):
                assert from_numbers(variable.type, to_numbers(variable.type, value)) == value


@pytest.mark.parametrize(
    ("written", "data", "shown"),
    [
        ("&str", 'é"', r'"é\""'),
        ("Vec<char>", ["a", "'"], r"['a', '\'']"),
        ("Option<(Row, bool)>", {"Some": [[[1, -2], True]]}, "Some(([1, -2], true))"),
        ("Tree", {"Node": {"key": "k", "left": {"Leaf": []}}}, "Node { left: Leaf, key: 'k' }"),
    ],
)
def test_values_are_shown_as_rust(target_of, written, data, shown):
    (variable,) = target_of(f"{TYPES} fn f(x: {written}) {{}}").inputs
    assert to_rust(variable.type, from_json(variable.type, data)) == shown


@pytest.mark.parametrize(
    ("written", "data"),
    [("u8", 256), ("u8", True), ("u8", 1.0), ("bool", 1), ("char", 97), ("char", "\ud800"), ("Row", [1]),
     ("Vec<u8>", "ab"), ("Tree", {"Twig": []}), ("Option<u8>", {"Some": []}), ("Option<u8>", None)],
)  # fmt: skip
def test_data_of_another_type_is_refused(target_of, written, data):
    (variable,) = target_of(f"{TYPES} fn f(x: {written}) {{}}").inputs
    with pytest.raises(ValueError, match="is not"):
        from_json(variable.type, data)


@pytest.mark.parametrize(
    ("items", "reason"),
    [
        ("fn f(x: f64) {}", "`f64`"),
        ("fn f(x: *const u8) {}", "const u8"),
        ("fn f(x: Option<&mut u8>) {}", "mut u8"),
        ("fn f(Ghost(x): Ghost<int>) {}", "`int`"),
        ("fn f((a, b): (u8, u8)) {}", "not a plain name"),
        ("fn f<T>(x: T) {}", "generic"),
        ("struct S { ghost n: int } fn f(x: S) {}", "ghost fields"),
        ("struct S<T>(Option<Box<S<(T, T)>>>); fn f(x: S<u8>) {}", "nests more than"),
        ("type A = A; fn f(x: A) {}", "nests more than"),
        ("struct S; impl T for S { fn f(&self) {} }", "inherit clauses"),
        (
            "struct S(u8); #[verifier::type_invariant] spec fn ok(s: S) -> bool { true } fn f(x: S) {}",
            "invariant",
        ),
    ],
)
def test_an_unsupported_signature_gives_its_reason(target_of, items, reason):
    with pytest.raises(Unsupported, match=reason):
        target_of(items)


def test_a_type_without_a_finite_value_is_unsupported(target_of):
    with pytest.raises(Unsupported, match="no finite value"):
        smallest(target_of("struct S(Box<S>); fn f(x: S) {}").inputs[0].type)


def test_mutable_parameters_are_outputs_after_the_result(target_of):
    target = target_of("struct S; impl S { fn f(&mut self, a: u8, b: &mut u8) -> u8 returns a { a } }")
    assert [variable.written for variable in target.outputs] == ["result", "final(self)", "final(b)"]
    assert (target.name, target.ensures) == ("S::f", ["result == (a)"])


def test_a_new_postcondition_names_the_result_and_keeps_the_other_clauses(target_of):
    target = target_of("fn f(n: u8) -> u8 requires n > 0 ensures true decreases n { n }")
    text = " ".join(target.with_postcondition(["result == n"]).split())
    assert "-> (result: u8) requires n > 0 ensures result == n, decreases n { n }" in text


def test_literals_become_ingredients(target_of):
    assert constants(target_of("const K: u8 = 0x1f; fn f() -> u64 { b'a' as u64 + 1_000u64 }")) == [
        97,
        1000,
        31,
    ]


def test_an_ambiguous_name_lists_the_choices(target_of):
    source = target_of("fn f() {} mod a { fn g() {} } mod b { fn g() {} }").source
    with pytest.raises(BadInput, match=r"more than one .* a::g, b::g"):
        select(source, "g")
