import pytest
from spec_logs import DECISIONS, ITEMS

from vcot_lift.spec import probes
from vcot_lift.spec.engine import classify

INPUT = {"v": [3, -7, 3], "text": "hé", "m": {"Meters": [2]}, "o": {"None": []}}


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
