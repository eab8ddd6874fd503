"""Each pass by itself, from captures."""

import pytest

from vcot_lift.explain.replay import Rechecker
from vcot_lift.explain.support import Support, blame
from vcot_lift.explain.vacuity import Vacuity
from vcot_lift.explain.verdicts import HintJudge
from vcot_lift.lifting.request import Request
from vcot_lift.solve.session import Result
from vcot_lift.toolchain.run import Crate
from vcot_lift.trimming.pipeline import trim_program
from vcot_lift.verus import gate


def places(origins):
    return [(origin.kind, origin.at.line) for origin in origins]


def test_each_premise_and_obligation_has_its_origin(graph_of):
    graph = graph_of("origins.rs", "user")
    (user,) = graph.chosen
    assert places(user.preconditions) == [("precondition", 8), ("precondition", 9), ("precondition", 10)]
    assert places(user.hints) == [("assertion", 13), ("call", 13), ("assertion", 15)]
    outer, call, last = user.hints
    assert list(call.lineage) == [call, outer]
    assert [user.origins.get(obligation) for obligation in user.obligations] == [call, outer, last, None]
    assert [user.locations[obligation].at.line for obligation in user.obligations] == [13, 13, 15, 11]
    known = dict.fromkeys(graph.known_at(user.postconditions[0]))
    assert places(known) == [("assertion", 13), ("assumption", 14), ("assertion", 15)]
    assert user.obligations == graph.program.function("origins::user").obligations


def test_what_verus_infers_about_a_field_is_not_taken_for_the_invariant(graph_of):
    graph = graph_of("v0815/for_bound.rs", "touch_all")
    (proof,) = graph.chosen
    assumed = [s for s, origin in proof.origins.items() if origin in proof.hints and s not in proof.locations]
    assert [sum(s in vc.statements for s in assumed) for vc in proof.function.queries] == [1, 1]


def test_the_call_graph_reaches_whoever_earns_a_contract(graph_of):
    graph = graph_of("origins.rs", "user")
    positive, user = graph.reached
    call = user.hints[1]
    assert graph.callees(call) == [positive]
    assert graph.earning(call) == [user.obligations[0], *positive.postconditions]
    assert [graph.is_trusted(origin) for origin in (call, *positive.hints)] == [False, True]


def test_replay_tells_its_answers_apart(graph_of, solver):
    graph = graph_of("origins.rs", "user")
    (user,) = graph.chosen
    with Rechecker(solver, graph) as rechecker:
        assert places(rechecker.alone(user.postconditions[0]).uses) == [
            ("precondition", 9),
            ("assertion", 13),
        ]
        assert [rechecker.whole(user.main, [hint]).result for hint in user.hints] == [
            Result.UNKNOWN,
            Result.UNKNOWN,
            Result.PROVED,
        ]
        solver.cancel()
        assert rechecker.whole(user.main).result is Result.EXHAUSTED


def test_errors_go_to_the_function_that_failed(graph_of):
    blamed = blame(graph_of("namesakes.rs"))
    assert {proof.at.line: len(errors) for proof, errors in blamed.errors.items()} == {10: 1}
    assert blamed.stops == []
    assert [(at.line, at.file) for at in blame(graph_of("stops.rs")).stops] == [(9, "stops.rs")]


def test_doubt_spreads_only_to_what_needs_the_failure(graph_of, solver):
    graph = graph_of("failing.rs", "relies_on_wrong")
    traces = Support.of(graph, solver).traces
    statuses = {p.locations[o].at.line: traces[o].status for p in graph.reached for o in p.obligations}
    assert statuses == {
        9: "conditional", 10: "proved", 12: "failed", 13: "conditional", 18: "conditional", 20: "proved",
        60: "failed",  # the module knows the definition of `endless`
    }  # fmt: skip


def test_a_contradiction_has_its_causes(graph_of, solver):
    graph = graph_of("trust.rs", "vacuous_preconditions")
    with Rechecker(solver, graph) as rechecker:
        causes = Vacuity(graph.chosen[0], Support.of(graph, solver), rechecker).contradiction()
    assert [graph.program.text(cause.at) for cause in causes] == ["x > 5", "x < 3"]


def test_what_z3_cannot_judge_becomes_a_question_for_verus(graph_of, solver):
    graph = graph_of("hints.rs", "doubling")
    with Rechecker(solver, graph) as rechecker:
        verdicts, questions = HintJudge(graph.chosen[0], Support.of(graph, solver), rechecker).verdicts()
    assert list(verdicts.values()) == ["used", "used", "unknown"]
    assert [places(question.hints) for question in questions] == [[("assertion", 83)]]


@pytest.fixture
def trimmed(captured, solver):
    """Trims with the gate's check of tokens, which also refuses to lose the `needed` text."""

    def trim(name, needed=""):
        def check(edits, spans):
            (edit,) = edits
            refusal = gate.check_removal(edit.original, edit.candidate, spans[edit.path])
            if needed not in edit.text:
                refusal = gate.Refusal(1, "it is needed")
            return gate.Verdict(refusal, edit.path)

        program = captured(name)
        return trim_program(Request(Crate(program.folder / name)), program, solver, check)

    return trim


def test_trimming_takes_what_can_go_together(trimmed):
    trim = trimmed("hints.rs")
    assert [hint.line for hint in trim.removed] == [19, 38, 49, 83]
    assert (trim.before.hints - trim.after.hints, trim.text.count("// removable")) == (4, 4)  # comments stay
    assert 0 < trim.after.cost < trim.before.cost
    assert "odd == " not in trim.text and trim.as_record()["tool_warnings"] == []


def test_a_refusal_costs_only_the_hint_that_caused_it(trimmed):
    assert [hint.line for hint in trimmed("hints.rs", needed="odd == ").removed] == [19, 49, 83]


def test_a_macro_that_the_gate_cannot_read_stays(trimmed):
    trim = trimmed("shapes.rs")
    assert "assert(always!());" in trim.text and "a == 0," not in trim.text
