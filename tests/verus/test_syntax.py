import pytest
from hypothesis import given
from hypothesis import strategies as st

from vcot_lift.errors import BadInput
from vcot_lift.verus.syntax import Parameter, Source, walk

ITEMS = """\
fn outside() {}
verus! {
mod a { mod b {
    // Not part of it.
    /// Part of it.
    #[verifier::opaque]
    pub(crate) open spec fn s<T: Into<Vec<u8>>>(m: Map<int, T>, (x, y): (int, int)) -> (int, int) { (x, y) }
} }
const N: usize = if true { 1 } else { 2 };
exec const M: u8 ensures M == 1 { 1 }
trait T { spec fn invariant(&self) -> bool; }
impl<const K: usize> S<{ K }> {
    const fn e(&mut self, Ghost(g): Ghost<int>, mut n: u8) -> (r: Option<u8>) where u8: Copy { None }
}
pub broadcast axiom fn p(tracked t: T) ensures true;
}
"""


def body_of(code, mode=""):
    source = Source(f"verus! {{ {mode} fn f() {{ {code} }} }}")
    return source.text, source.functions[0].body


def test_functions_know_their_place():
    source = Source(ITEMS)
    found = [(f.name, f.mode, f.module, f.in_verus_macro, f.body is not None) for f in source.functions]
    assert found == [
        ("outside", "exec", (), False, True),
        ("s", "spec", ("a", "b"), True, True),
        ("invariant", "spec", (), True, False),
        ("e", "exec", (), True, True),
        ("p", "proof", (), True, False),
    ]
    _, spec, _, method, _ = source.functions
    assert spec.start == ITEMS.index("/// Part")
    assert (spec.container, method.container) == (None, ITEMS.index("impl"))
    assert source.function_at(ITEMS.index("None")) is method
    assert source.function_at(ITEMS.index("const N")) is None


def test_signatures():
    _, spec, _, method, axiom = Source(ITEMS).functions
    assert spec.generics == "<T: Into<Vec<u8>>>"
    assert spec.parameters == [Parameter("m", "Map<int, T>"), Parameter("(x, y)", "(int, int)")]
    assert (spec.return_name, spec.return_type) == (None, "(int, int)")
    assert [parameter.name for parameter in method.parameters + axiom.parameters] == ["self", "g", "n", "t"]
    assert (method.return_name, method.return_type) == ("r", "Option<u8>")


@pytest.mark.parametrize(
    "condition",
    [
        "forall|a: int, b: int| #![trigger f(a), g(b)] a < b",
        "Map::<int, int>::empty().len::<A, B>() > 0",
        "x as int < y",
        "x as Pair<A, B> == y",
        "match x { A => 1, B => 2 } == 1",
        "if a { b } else if c { d } else { e }",
        "if let S { a } = s { a } else { true }",
        "a ==> { &&& b &&& c }",
        "s matches S { a, b } ==> a@ !is None && m has x->0",
        "x is Some",
        "s.all(|a, b| a) || |a: int, b: int| a == f",
    ],
)
def test_a_clause_is_cut_at_its_own_commas(condition):
    source = Source(f"fn f() requires {condition}, {{ a }}, ensures b, {condition} {{ c }}")
    (function,) = source.functions
    found = [(c.keyword, [source.text[start:end] for start, end in c.expressions]) for c in function.clauses]
    assert found == [("requires", [condition, "{ a }"]), ("ensures", ["b", condition])]
    assert source.text[function.body.start :] == "{ c }"


STATEMENTS = [
    ("let", "let Some(x): Option<u8>= y else { return };", ["branch"]),
    ("let", "let x = f(if a { 1 } else { 2 }, S { a: { 3 } });", ["branch", "branch", "plain"]),
    ("let", "let ghost g = if a { 1 } else { 2 };", []),
    ("let", "let c = |a: u8, b| -> (r: u8) requires a > 0 { a };", ["closure"]),
    ("assert", "assert({ a });", []),
    ("assert", "assert(a) by (nonlinear_arith) requires b, c;", []),
    ("assert", "assert(a) by {}", ["by"]),
    ("assert_forall", "assert forall|k: int| s == S { k } implies if a { b } else { c } by {}", ["by"]),
    ("proof", "proof {}", ["proof"]),
    ("if", "if proof {}", ["branch"]),
    ("match", "match x { S { a } if a => {} B => if a { b } else { c } _ => f(a, b), }", ["arm"] * 3),
    ("loop", "'a: for S { x } in it: 0..n invariant a ==> { b }, {}", ["loop"]),
    ("loop", "#[a] while let Some(x) = f() decreases n {};", ["loop"]),
    ("expression", "match x {}.f(|a| a + 1);", ["closure"]),
    ("macro", "m! { if a {} }", []),
    ("item", "broadcast use a, b;", []),
    ("item", "fn inner() ensures a {}", []),
    ("return", "return S { a };", []),
]


@pytest.mark.parametrize(("kind", "code", "blocks"), STATEMENTS)
def test_a_statement_ends_before_the_next(kind, code, blocks):
    text, body = body_of(f"{code} *p")
    first, tail = body.statements
    assert (first.kind, text[first.start : first.end], first.is_tail) == (kind, code, False)
    assert [block.kind for block in first.blocks] == blocks
    assert (text[tail.start : tail.end], tail.is_tail) == ("*p", True)


def test_the_innermost_block():
    source = Source("verus! { fn f() { match x { A => g(1), B => { proof { if c { h(); } } } } } }")
    arm = source.block_at(source.text.index("1"))
    assert (source.text[arm.start : arm.end], arm.braced, arm.ghost) == ("g(1)", False, False)
    assert arm.statements[0].is_tail
    branch = source.block_at(source.text.index("h()"))
    assert (branch.kind, branch.ghost, branch.parent.block.kind) == ("branch", True, "proof")
    assert source.block_at(source.text.index("B")).kind == "function"
    assert source.block_at(source.text.index("f()")) is None


def test_only_a_chain_without_else_is_open():
    _, body = body_of("if a {} else if b {} if a {} else {} if if a { b } else { c } {}")
    first, second, third = body.statements
    assert (first.open_else, second.open_else, third.open_else) == (first.end, None, third.end)
    assert [block.gives_value for block in third.blocks] == [False, False, True]


def test_positions_are_rustcs():
    source = Source("\ufefffn é() {\r\n\tr#größe(); x\r\n}")
    assert source.text[source.offset(1, 4)] == "é"
    assert source.text[source.offset(2, 13)] == "x"
    assert [source.line(offset) for offset in (0, source.text.index("x"), len(source.text))] == [1, 2, 3]
    assert source.newline == "\r\n"
    assert source.identifiers == {"fn", "é", "größe", "x"}


def test_length_costs_no_recursion():
    _, body = body_of("a;" * 5000 + "if a {} else " * 5000 + "{} " + "a + " * 5000 + "a")
    assert len(list(walk(body))) == 5002


def test_nesting_without_brackets_is_limited_too():
    with pytest.raises(BadInput, match="nest more than"):
        body_of("|| " * 2000 + "a")


WORDS = (
    "fn if else match let for in assert by forall proof requires a | || , ; = => < > :: # ! . as 'a pub ghost"
)
SOUP = st.recursive(
    st.lists(st.sampled_from(WORDS.split()), max_size=6).map(" ".join),
    lambda soup: st.lists(soup | soup.map("({})".format) | soup.map("{{{}}}".format), max_size=4).map(
        " ".join
    ),
)


@given(SOUP)
def test_statements_tile_any_body(code):
    assert Source(code).text == code
    _, body = body_of(code)
    spelled = " ".join(node.text for statement in body.statements for node in statement.nodes)
    assert spelled == " ".join(node.text for item in Source(code).items for node in item.nodes)
