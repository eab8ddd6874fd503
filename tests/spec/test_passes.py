"""The passes of `stress` and `score`, on contracts that Python decides."""

import pytest
from model_server import ModelServer, reply
from spec_logs import NEEDLE, RELEASES, stored_log

from vcot_lift.evaluate.values import Variant
from vcot_lift.model.client import Model
from vcot_lift.solve.session import Solver
from vcot_lift.spec import adversaries
from vcot_lift.spec.engine import Condition, Contract, Engine, why_no_output
from vcot_lift.spec.harness import Failure
from vcot_lift.spec.mutants import Implementation
from vcot_lift.spec.red_team import Offensive, red_team
from vcot_lift.spec.scoring import Score, Tally, score_contract
from vcot_lift.spec.solver_models import ModelSearch
from vcot_lift.spec.strength import Weakness, conclude, likely_witnesses
from vcot_lift.spec.stressing import Stressed
from vcot_lift.spec.suite import Adversary, Case, Suite
from vcot_lift.spec.tightness import TwoOutputs
from vcot_lift.spec.values import size
from vcot_lift.toolchain.find import find_z3

AT_LEAST = "fn f(n: u8) -> (r: u8) requires n < 9 ensures r >= n { n }"


def contract(*post, suggestions=()):
    return Contract(Condition([lambda call: call[0] < 9]), Condition(post), False, dict(suggestions), False)


def at_least(call):
    return call[1] >= call[0]


def test_inputs_are_distinct_classified_and_smallest_first(target_of):
    engine = Engine(None, target_of("fn f(v: Vec<u8>, k: usize) {}"), 0)
    pre = Condition([lambda call: call[1] < len(call[0]), lambda call: list(call[0]) == sorted(call[0])])
    cases = engine.cases(pre, seeds=[((5, 77), 1)], avoid={((), 0)})
    inputs = [case.input for case in cases]
    assert [sum(case.valid is valid for case in cases) for valid in (True, False)] == [200, 100]
    assert all(case.valid == pre(case.input) == (not case.violates) for case in cases)
    assert inputs == sorted(dict.fromkeys(inputs), key=size)
    assert (((5, 77), 1) in inputs, ((), 0) in inputs) == (True, False)


@pytest.mark.parametrize("release", RELEASES)
def test_the_solver_finds_the_one_valid_input_and_both_outputs(target_of, release):
    target, log = target_of(NEEDLE), stored_log("needle", release)
    with Solver(find_z3(None), float("inf")) as solver:
        found = ModelSearch(target, TwoOutputs(target, [], [])).suggestions(log, solver)
    assert {values: sorted(outputs) for values, outputs in found.items()} == {
        ((201, 37), Variant("Some", (True,))): [(90,), (99,)]
    }


def test_accepted_wrong_outputs_are_kept_with_their_source_and_the_simplest_is_the_witness(target_of):
    engine, case = Engine(None, target_of(AT_LEAST), 0), Case((2,), True, outcome=(2,))
    weak = contract(at_least, suggestions={(2,): [(2,), (200,)]})
    found = adversaries.candidates(
        engine, weak, {case: [(1,), (7,), Failure.PANIC]}, ["less", "more", "panic"]
    )
    assert adversaries.retain(found, {"own": weak.post})
    assert case.unexpected == [
        ((200,), "solver model", "own"), ((7,), "more", "own"), ((3,), "output mutation", "own"),
    ]  # fmt: skip
    (witness,) = likely_witnesses(engine.target, weak, found).values()
    assert (witness.input, witness.output, witness.accepted) == ((2,), (2,), (3,))
    suite = Suite(engine.target, [case], [])
    shown = Stressed("f", 1, conclude(witness, fixes_output=False, is_inhabited=True), suite, suite).to_json()
    assert (shown["verdict"], shown["witness"]["accepted"]) == ("weak", {"r": 3})


def test_a_postcondition_is_weakened_one_clause_at_a_time():
    weaker = adversaries.weakened(Condition([at_least, lambda call: call[1] <= call[0]]))
    assert [post((2, 1)) for post in weaker.values()] == [True, False]


@pytest.mark.parametrize(
    ("has_witness", "fixes_output", "is_inhabited", "verdict"),
    [
        (True, False, True, "weak"),
        (False, True, True, "tight"),
        (True, True, True, "unknown"),
        (False, True, False, "unknown"),
        (False, False, False, "unknown"),
    ],
)
def test_a_verdict_needs_its_proofs_and_no_contrary_one(has_witness, fixes_output, is_inhabited, verdict):
    witness = Weakness((), (0,), (1,), "", "") if has_witness else None
    assert conclude(witness, fixes_output=fixes_output, is_inhabited=is_inhabited).verdict == verdict


def test_having_no_output_has_a_reason():
    assert why_no_output([Case((0,), None)]) == "no valid input was found; the precondition is undecided on 1"
    assert why_no_output([Case((0,), True, outcome=Failure.PANIC)]).endswith("on any valid input (panic)")


def test_a_contract_passes_only_if_every_test_is_decided_in_its_favour(target_of):
    cases = [Case((2,), True, outcome=(2,), unexpected=[Adversary((3,), "", "")]), Case((9,), False)]

    def score(post):
        return Score("f", score_contract(target_of(AT_LEAST), contract(post), cases))

    exact, weak, vague = map(score, (lambda call: call[0] == call[1], at_least, lambda _: None))
    assert [(s.passed, s.failed) for s in (exact, weak, vague)] == [
        (True, False),
        (False, True),
        (False, False),
    ]
    assert weak.tests["unexpected_outputs_rejected"] == Tally(0, 1, 0, "n = 2 with r = 3")


def test_the_red_team_keeps_what_is_usable_and_attacks_again_if_nothing_is(target_of):
    with (
        ModelServer(
            reply({"inputs": ['{"n": 4}', '{"n": -1}', "not JSON"]}),
            reply("unreadable"),
            reply({"specifications": [{"clauses": ["r == n, false"]}]}),
            reply({"attacks": [{"flaw": "escapes", "body": "{ unsafe { 0 } }"}]}),
            reply({"attacks": [{"flaw": "too\nlarge", "body": "{ 255 }"}]}),
        ) as server,
        Model(server.settings()) as model,
    ):
        found = red_team(Engine(None, target_of(AT_LEAST), 0), contract(at_least), model)
    assert found == Offensive([(4,)], {}, [Implementation("red team: too large", "{ 255 }")])
    assert ["r >= n" in request.text for request in server.requests] == [True, False, False, True, True]
