"""From a proof to its facts, and from those to a forward argument."""

from contextlib import contextmanager

import pytest
from captured import chains_of, knowledge_of, obligation_at, printer_at

from vcot_lift.argue.calls import call_results
from vcot_lift.argue.forward import Arguer
from vcot_lift.argue.steps import kind_of, walk
from vcot_lift.argue.values import Values
from vcot_lift.encoding.boxes import Boxes
from vcot_lift.render.writer import describe
from vcot_lift.smt.reader import read_term
from vcot_lift.smt.terms import Term
from vcot_lift.solve.context import Context
from vcot_lift.solve.hypotheses import Hypotheses

pytestmark = pytest.mark.usefixtures("no_verus")


@contextmanager
def evidence_for(*where):
    vc, obligation = obligation_at(*where)
    point, context = vc.body.point(obligation), Context.of(obligation)
    with knowledge_of(vc) as knowledge:
        derivation = knowledge.prover.derive(context, obligation.goal, always_proof=True)
        yield knowledge.evidence(obligation, derivation, context, point), knowledge.namer(point), point


@pytest.mark.parametrize(
    ("where", "reasons"),
    [
        pytest.param(("occurrences.rs", 20), ["induction"], id="a recursive call"),
        pytest.param(("occurrences.rs", 31), ["count_is_bounded"], id="a computed argument"),
        pytest.param(("nibbles.rs", 34), [], id="plain arguments, and vstd's own code"),
    ],
)
def test_the_calls_whose_result_is_worth_stating(where, reasons):
    vc, obligation = obligation_at(*where)
    calls = call_results(obligation.path, vc.body, Boxes(vc.query.log, vc.query.constants))
    assert [call.reason.phrase for call in calls] == reasons


def test_an_induction_is_its_unfolding_then_its_hypothesis_and_a_length_is_routine():
    (chain,) = (c for c in chains_of("occurrences.rs") if c.vc.locate(c.obligation).line == 20)
    assert [(fact.reason.phrase, fate.status) for fact, fate in chain.facts.items()] == [
        ("the definition of count", "lifted"),
        ("induction", "lifted"),
        ("axiom_seq_subrange_len", "dismissed"),
    ]
    assert describe(chain, list(chain.facts)[1]) == "count(s.skip(1), x) <= s.skip(1).len()"


def test_an_unfolding_gives_a_clause_for_each_branch_of_the_definition():
    with evidence_for("occurrences.rs", 20) as (evidence, namer, point):
        clauses = [clause for clause in evidence.clauses if clause.fact is evidence.unfoldings[0]]
        texts = [printer_at(point).formula(namer.name(clause.formula)) for clause in clauses]
    assert texts == [
        "s.len() == 0 ==> count(s, x) == 0",
        "s.len() != 0 && s[0] == x ==> count(s, x) == count(s.skip(1), x) + 1",
        "s.len() != 0 && s[0] != x ==> count(s, x) == count(s.skip(1), x)",
    ]


def test_a_quantified_goal_is_argued_for_one_index_after_what_needs_none():
    with evidence_for("nibbles.rs", 18) as (evidence, namer, _):
        argument = Arguer(evidence, namer).argue(evidence.known, [])
    assert [(kind_of(s), *(fact.reason.phrase for fact in s.facts)) for s in walk(argument.steps)] == [
        ("assert", "axiom_seq_push_len"),
        ("forall",),
        ("cases",),
        ("assert", "axiom_seq_push_index_same"),
        ("assert", "the precondition"),
        ("assert", "axiom_seq_push_index_different"),
    ]


@pytest.mark.parametrize(("known", "value"), [(["(= other at!)"], "at!"), ([], "other")])
def test_an_instance_takes_the_written_value_only_if_it_is_always_equal(known, value):
    vc, obligation = obligation_at("nibbles.rs", 18)
    context = Context.of(obligation).declaring({"other": "Int"}).assuming(map(read_term, known))
    with knowledge_of(vc) as knowledge:
        equal_in_the_proof = [(Term("other"), Term("at!"))]
        values = Values(obligation, lambda: equal_in_the_proof, Hypotheses(knowledge.prover, context), bool)
        assert values.chosen(read_term("(forall ((n Int)) (f n))"), [Term("other")]) == [Term(value)]


def test_an_instance_is_about_the_update_that_the_program_made():
    texts = [describe(chain, fact) for chain in chains_of("clamp.rs") for fact in chain.facts]
    assert "0 <= i < old_levels.len() ==> levels@[i as int] == ceiling" in texts
