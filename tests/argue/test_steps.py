"""The passes over steps, on small claims about `prices` and `k`."""

import pytest
from captured import knowledge_of, obligation_at, outline

from vcot_lift.argue.facts import NAMELESS, Clause, Fact, Status
from vcot_lift.argue.merge import merged
from vcot_lift.argue.named import named
from vcot_lift.argue.replay import Replay
from vcot_lift.argue.splits import Splitter
from vcot_lift.argue.steps import Assert, Cases
from vcot_lift.smt.reader import read_term
from vcot_lift.solve.context import Context
from vcot_lift.solve.hypotheses import Hypotheses
from vcot_lift.vc.reasons import Reason

PRICE = "(vstd!seq.Seq.index.? $ INT prices! k!)"


@pytest.fixture
def obligation():
    return obligation_at("closures.rs", 11)


@pytest.fixture
def knowledge(obligation, no_verus):
    with knowledge_of(obligation[0]) as knowledge:
        yield knowledge


def asserting(*claims, kind="lemma"):
    return tuple(
        Assert(read_term(claim), (Fact(claim, None, None, [], Reason(kind, "")),)) for claim in claims
    )


@pytest.mark.parametrize(
    ("claims", "joined"),
    [
        (["(= a (f b))", "(= (f b) c)"], ["(and (= a (f b)) (= (f b) c))"]),
        (["(= a (f b))", "(= c (f b))"], ["(and (= a (f b)) (= (f b) c))"]),
        (["(= a 0)", "(= c 0)"], None),
        (["(= a (f b))", "(= (f b) a)"], None),
        (["(= a (f b))", "(< x y)", "(= (f b) c)"], None),
        (
            ["(= a (f b))", "(= (f b) (f c))", "(= (f c) d)"],
            ["(and (= a (f b)) (= (f b) (f c)))", "(= (f c) d)"],
        ),
    ],
)
def test_equations_that_continue_one_another_are_merged(claims, joined):
    assert outline(merged(asserting(*claims), lambda _: True)) == (joined or claims)
    assert outline(merged(asserting(*claims), lambda _: False)) == claims


@pytest.mark.parametrize(
    ("clauses", "writable", "steps"),
    [
        pytest.param([("p", "r"), ("", "p")], True, ["p", "r"], id="a guard is stated first"),
        pytest.param([("(not p)", "(or r p)"), ("p", "r")], True, [("p", ["r"], ["(or r p)"])], id="a split"),
        pytest.param([("(not p)", "r"), ("p", "r")], True, ["r"], id="cases that say the same"),
        pytest.param([("(not p)", "r"), ("p", "r")], False, ["(=> (not p) r)", "(=> p r)"], id="no name"),
    ],
)
def test_clauses_are_ordered_and_split_by_their_guards(clauses, writable, steps, obligation, knowledge):
    known = Hypotheses(knowledge.prover, Context.of(obligation[1])).declaring({"p": "Bool", "r": "Bool"})
    pending = [
        Clause((read_term(guard),) if guard else (), read_term(claim), read_term(claim))
        for guard, claim in clauses
    ]
    assert outline(Splitter(read_term("r"), lambda *_: writable).steps(pending, known)) == steps


def test_a_replay_keeps_the_steps_that_hold_and_say_something(obligation, knowledge):
    follows, false, idle = asserting(f"(>= {PRICE} 0)", f"(> {PRICE} 0)", f"(>= (Add {PRICE} 1) 0)")
    checked = Replay(knowledge.prover, knowledge.boxes).check(
        (follows, false, idle), Context.of(obligation[1])
    )
    assert [(step.claim, step.leap) for step in checked.steps] == [(follows.claim, 1)]
    assert [(fact, fate.status) for fact, fate in checked.dropped] == [(false.facts[0], Status.MISSING)]


def test_a_replay_gives_each_case_its_own_condition(obligation, knowledge):
    claims = asserting("(> k! 1)", "(< k! 3)", kind="call")
    split = Cases(read_term("(> k! 2)"), body=claims, otherwise=claims)
    checked = Replay(knowledge.prover, knowledge.boxes).check((split,), Context.of(obligation[1]))
    assert outline(checked.steps) == [("(> k! 2)", ["(> k! 1)"], ["(< k! 3)"])]


def test_naming_drops_what_has_no_name_or_is_written_and_joins_twins(no_verus):
    vc, obligation = obligation_at("nibbles.rs", 20)
    point, context = vc.body.point(obligation), Context.of(obligation)
    first, twin, nameless, said = steps = asserting(
        "(< 0 (Add at! 0))", "(< 0 at!)", "(< 0 tmp%3)", "(> at! 9)"
    )
    with knowledge_of(vc) as knowledge:
        derivation = knowledge.prover.derive(context, obligation.goal, always_proof=True)
        evidence = knowledge.evidence(obligation, derivation, context, point)
        kept = named(steps, knowledge.namer(point), evidence, lambda claim, _: claim is said.claim)
    assert [(step.claim, step.facts) for step in kept.steps] == [(twin.claim, first.facts + twin.facts)]
    assert dict(kept.dropped)[nameless.facts[0]] == NAMELESS
    assert dict(kept.dropped)[said.facts[0]].status is Status.STATED
