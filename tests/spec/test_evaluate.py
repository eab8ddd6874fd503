import pytest

from vcot_lift.spec import probes
from vcot_lift.spec.engine import classify

ITEMS = """
const LIMIT: u8 = 3;
struct Meters(u8);
impl View for Meters { type V = int; closed spec fn view(&self) -> int { self.0 * 100 } }
#[verifier::opaque] spec fn total(s: Seq<i8>) -> int decreases s.len() {
    if s.len() == 0 { 0 } else { total(s.drop_last()) + s.last() }
}
spec fn widened(s: Seq<i8>) -> Seq<int> { s.map_values(|x: i8| x as int) }
uninterp spec fn mystery(n: int) -> bool;
fn f(v: &Vec<i8>, text: &str, m: Meters, o: Option<u8>) {}
"""
INPUT = {"v": [3, -7, 3], "text": "hé", "m": {"Meters": [2]}, "o": {"None": []}}
DECISIONS = {
    "v[1] / 2 == -4 && v[1] % 2 == 1 && (v[1] as int) / -2 == 4": True,
    "v[0] ^ v[1] == -6 && LIMIT << 1u8 == 6": True,
    "total(v@) == -1 && m@ == 200": True,
    "v@.filter(|x: i8| x >= LIMIT) == seq![3i8, 3]": True,
    "v@.map_values(|x: i8| x + 1).reverse()[1] == -6": True,
    "v@.to_set().len() == 2 && v@.to_multiset().count(3) == 2": True,
    "text@[1] == 'é' && !text.is_ascii()": True,
    "forall|i: int, j: int| 0 <= i < j < v.len() ==> v[i] != v[j]": False,
    "forall|i: int, j: int| 0 <= i < j < v.len() - 1 ==> v[i] != v[j]": True,
    "forall|j: int, i: nat| v.len() > j && j > i ==> v[i as int] != v[j]": False,
    "exists|i: usize| i < v.len() && v[i as int] > 3": False,
    "exists|i: int| 0 <= i < v.len() ==> v[i] > 3": True,
    "forall|x: int| #[trigger] widened(v@).contains(x) ==> x != 0": True,
    "forall|n: int| #[trigger] (n * n) >= 0": None,
    "v[3] == 0": None,
    "v[3] == 0 || v[0] == 3": True,
    "v[3] == 0 && v[0] == 0": False,
    "v[1] as u8 == 249": None,
    "(v[0] as int) / 0 == 0": None,
    "o->Some_0 == 0": None,
    "mystery(1)": None,
}


def test_clauses_mean_what_they_mean_to_verus(engine_of):
    engine = engine_of(ITEMS)
    values = engine.target.inputs.from_json(INPUT)
    predicates = engine.postconditions(DECISIONS)
    answers = {
        clause: holds if isinstance(holds, str) else holds(values) for clause, holds in predicates.items()
    }
    assert answers == DECISIONS


def test_a_proposed_clause_must_be_one_expression_that_verus_accepts(engine_of):
    faults = {
        "r == 1, false": "one expression",
        "true // r == 1": "one expression",
        "true { admit(); 1 } fn g() ensures true": "one expression",
        "true) }": "matches no opening",
        'include!("x")': "may not use",
        "r == missing": "cannot find value",
        "r + 1": "mismatched types",
    }
    results = engine_of("fn f() -> (r: u8) { 1 }").postconditions([*faults, "r == 1"])
    assert [fault in results[clause] for clause, fault in faults.items()] == [True] * len(faults)
    assert (results["r == 1"]((1,)), results["r == 1"]((2,))) == (True, False)


def test_evaluation_and_verus_agree_on_a_precondition(engine_of):
    engine = engine_of("""fn f(v: &[i16], k: u8)
        requires k < v.len(), forall|i: int| 0 <= i < k ==> v[i] % 3 != v[k as int] / 2 {}""")
    pre = engine.contract().pre
    cases = engine.cases(pre)[::20]
    claims = {
        f"claim_{n}": probes.claim(engine.target, f"claim_{n}", c.input, holds=c.valid)
        for n, c in enumerate(cases)
    }
    wrong = probes.claim(engine.target, "wrong", cases[0].input, holds=not cases[0].valid)
    assert {case.valid for case in cases} == {True, False}
    assert engine.ask(claims | {"wrong": wrong}).proved == claims.keys()
    assert classify(pre, ((), 0)).violates == (0,)


@pytest.mark.parametrize(
    ("requires", "classes"), [("mystery(n as int)", {None}), ("n * n > 9 || mystery(0)", {True, None})]
)
def test_what_neither_way_decides_stays_unknown(engine_of, requires, classes):
    engine = engine_of(f"uninterp spec fn mystery(n: int) -> bool; fn f(n: u8) requires {requires} {{}}")
    assert {case.valid for case in engine.cases(engine.contract().pre)} == classes
