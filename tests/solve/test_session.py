import threading

import pytest
from captured import solver

from vcot_lift.solve.process import Rejected
from vcot_lift.solve.session import OutOfTime, Result

THEORY = ["(set-option :smt.mbqi false)", "(declare-fun f (Int) Int)", "(declare-const x Int)"]
GROWS = "(assert (forall ((n Int)) (! (< (f n) (f (+ n 1))) :pattern ((f n)))))"
PIGEONS = (
    *(f"(declare-const p{n} (_ BitVec 5))" for n in range(33)),
    "(assert (and {}))".format(" ".join(f"(not (= p{n} p{m}))" for n in range(33) for m in range(n))),
)


@pytest.mark.parametrize(
    ("question", "result"),
    [
        (("(assert (< x x))",), Result.PROVED),
        (("(assert (< x 1))",), Result.REFUTED),
        ((GROWS, "(assert (< x 1))"), Result.UNKNOWN),
        (PIGEONS, Result.EXHAUSTED),
    ],
)
def test_the_four_answers_are_told_apart(question, result, no_verus):
    with solver() as z3, z3.session(THEORY, "unsat-cores") as session:
        assert session.check((), question, budget=200_000).result is result


def test_a_session_knows_nothing_of_the_one_before(no_verus):
    with solver() as z3:
        costs = []
        for _ in range(2):
            with z3.session(THEORY, "unsat-cores") as session:
                costs.append(
                    session.check(("(declare-const y Int)",), (GROWS, "(assert (> (f y) (f y)))")).cost
                )
        with (
            z3.session(THEORY, "unsat-cores") as session,
            pytest.raises(Rejected, match="unknown constant y"),
        ):
            session.check((), ("(assert (< y y))",))
    assert costs[0] == costs[1] > 0


def test_another_thread_can_cancel_the_question_at_hand_and_all_later_ones(no_verus):
    with solver() as z3:
        with z3.session(THEORY, "unsat-cores") as session, pytest.raises(OutOfTime):
            threading.Timer(0.2, z3.cancel).start()
            session.check((), PIGEONS)
        with pytest.raises(OutOfTime), z3.session(THEORY, "unsat-cores"):
            pass
