"""What a lift says must not hang on the route that Z3 happens to take."""

import time

import pytest

from vcot_lift.argue.facts import Clause
from vcot_lift.argue.forward import _says_enough
from vcot_lift.encoding.log import Log
from vcot_lift.smt.reader import read_term
from vcot_lift.solve.context import Context
from vcot_lift.solve.derivation import Derivation
from vcot_lift.solve.hypotheses import Hypotheses
from vcot_lift.solve.prover import Prover
from vcot_lift.solve.session import Solver
from vcot_lift.toolchain.find import find_z3

(QUERY,) = Log(
    "a.smt2",
    ";; Function-Def a::f\n;; a.rs:1:1: 1:2 (#0)\n(push)(declare-const x Int)(assert true)(check-sat)(pop)",
).queries
CONTEXT, GOAL = Context.on_entry(QUERY), read_term("(> x 0)")


@pytest.mark.parametrize(
    ("parts", "enough"),
    [(["(< 0 x)", "(< x 9)"], True), (["(< 5 x)", "(< x 9)"], False), (["(< 5 x)", "(<= 0 x)"], False)],
)
def test_a_goal_restates_a_fact_if_it_says_the_parts_that_it_needs(parts, enough, no_verus):
    core = [Clause((), term, term) for term in map(read_term, parts)]
    with Solver(find_z3(None), time.monotonic() + 60) as solver, Prover(solver, QUERY) as prover:
        assert _says_enough(GOAL, Hypotheses(prover, CONTEXT), core, core) is enough


class Wandering(Prover):
    """Takes the first of its routes that is open."""

    routes = (("needed", "first"), 4), (("needed", "second"), 6), (("needed",), 2)

    def _check(self, *_):
        return False

    def _find_proof(self, context, goal, weight, budget, banned=()):
        found = (Derivation(None, leap, frozenset(used)) for used, leap in self.routes)
        return next((proof for proof in found if proof.quantifiers.isdisjoint(banned)), None)


def test_a_detour_behind_a_detour_is_closed_too():
    assert Wandering(None, QUERY).shortest(CONTEXT, GOAL).leap == 2
