import pytest

from vcot_lift.verus.syntax import Source
from vcot_lift.verus.syntax.types import type_item, written_type


def shown(type_):
    head = type_.text if type_.form in ("path", "other") else type_.form
    return f"{head}({', '.join(map(shown, type_.args))})" if type_.args else head


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("&&'a mut [u8]", "&(&mut(slice(u8)))"),
        ("std::vec::Vec<Option<S<'_, (i8)>>>", "std::vec::Vec(Option(S(i8)))"),
        ("((), (u8,), [[u8; 2]; N + 1])", "tuple(tuple, tuple(u8), array(array(u8, 2), N + 1))"),
        ("Box<dyn T>", "Box(dyn T)"),
        ("*const u8", "* const u8"),
        ("<T as View>::V", "< T as View > :: V"),
    ],
)
def test_a_type_becomes_a_tree(text, tree):
    assert shown(written_type(text)) == tree


@pytest.mark.parametrize(
    ("text", "variants", "has_ghost_fields"),
    [
        ("struct S;", {"S": {}}, False),
        ("struct S(pub(crate) u8, pub (u8, i8));", {"S": {"0": "u8", "1": "tuple(u8, i8)"}}, False),
        ("struct S { ghost: u8, #[a] pub b: M<u8, i8> }", {"S": {"ghost": "u8", "b": "M(u8, i8)"}}, False),
        ("struct S { pub ghost n: int }", {"S": {"n": "int"}}, True),
        ("enum E { A = 1, B(tracked T), C { x: u8 }, }", {"A": {}, "B": {"0": "T"}, "C": {"x": "u8"}}, True),
    ],
)
def test_a_declaration_gives_each_variants_fields(text, variants, has_ghost_fields):
    read = type_item(Source(text).items[0], text)
    assert {v: {n: shown(t) for n, t in fields.items()} for v, fields in read.variants.items()} == variants
    assert read.has_ghost_fields == has_ghost_fields


def test_an_alias_has_its_parameters():
    text = "pub type A<'a, T: Copy> = &'a [T];"
    read = type_item(Source(text).items[0], text)
    assert (read.lifetimes, read.generics, shown(read.alias)) == (1, ["T"], "&(slice(T))")
