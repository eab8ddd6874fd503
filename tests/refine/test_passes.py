"""The stages one at a time, on captures. Where one must ask Verus, it meets a Verus that crashes."""

from dataclasses import replace

import pytest
from candidates import PADDING, PROPOSALS, candidate_program, path_of, versions_of
from faults import script
from model_server import ModelServer, failure, reply
from small_program import FIRST, GROWS, LAST, ONE_PUSH, OTHER_PUSH, SUMS, agents, proposal, thorough_checker

from vcot_lift.edit.trial import trial
from vcot_lift.lifting.confirm import results_of
from vcot_lift.lifting.pipeline import lift_mechanically
from vcot_lift.lifting.request import Request
from vcot_lift.model.client import Model
from vcot_lift.refine.assessor import Assessor
from vcot_lift.refine.assignment import Assignment
from vcot_lift.refine.checkers import check
from vcot_lift.refine.contest import Contest
from vcot_lift.refine.pruner import prune
from vcot_lift.refine.refinement import refine
from vcot_lift.refine.results import model_result
from vcot_lift.toolchain.find import Verus
from vcot_lift.toolchain.run import Crate, Run
from vcot_lift.verus import gate

CRASH = "Verus ended with status 9 and gave no verdict"


def recorded_run(name):
    capture = candidate_program(name).capture
    return Run(capture.verified, frozenset(), list(capture.errors), capture.logs, capture.verus_version, 1)


def recorded_trial(assessor, name):
    """The proposal's text, which must be the text that Verus saw, with what Verus said of it."""
    patches = assessor.patches(versions_of(name, assessor.targets))
    assert patches["small.rs"].text == path_of(name).read_text()
    program, verdict = assessor.program, gate.Verdict(run=recorded_run(name))
    return trial(program.folder, program.source, patches, lambda _: verdict)


def measured(assessor, name):
    versions = versions_of(name, assessor.targets)
    return assessor.measure(versions, recorded_trial(assessor, name), assessor.targets)


@pytest.fixture(scope="module")
def assessor(tmp_path_factory):
    """The lift to beat is `padded`, so that nothing here rests on the mechanical lift's wording."""
    crashing = Verus(script(tmp_path_factory.mktemp("broken") / "verus", "exit 9"))
    mechanical = lift_mechanically(Request(Crate(path_of("original"))), None, None)
    original = recorded_run("original")
    padded = recorded_trial(Assessor(mechanical, crashing, original), "padded")
    mechanical = replace(mechanical, verus=crashing, original=original, confirmed=padded)
    return Assessor(mechanical, crashing, original)


def staged(stage, assessor, name, respond):
    with ModelServer(respond) as server, Model(server.settings(cache=False)) as model:
        assignment = Assignment(assessor, model, assessor.targets)
        return stage(assignment, measured(assessor, name)), assignment


def refined(assessor, respond, **settings):
    with ModelServer(respond) as server:
        return refine(assessor.mechanical, server.settings(cache=False, **settings)), server.requests


def test_a_false_step_is_laid_at_its_function(assessor):
    (fault,) = measured(assessor, "false")
    assert str(fault) == "Verus reports: assertion failed, at `assert(last == 0);`"
    assert [target.path for target in fault.targets] == ["small::sum_ends"]


@pytest.mark.parametrize(
    ("name", "uncovered", "leads"),
    [("complete", [0, 0], 2), ("partial", [0, 1], 1), ("hollow", [2, 2], 0)],
)
def test_only_a_version_that_covers_as_much_leads(assessor, name, uncovered, leads):
    contest = Contest(assessor, holder := assessor.assess({}, assessor.targets))
    contest.enter(measured(assessor, name))
    assert list(contest.leaders(assessor.targets)) == assessor.targets[:leads]
    assert [choice.model.uncovered for choice in contest.choices(holder)] == uncovered
    assert contest.winner().versions == {}  # since Verus confirms nothing


@pytest.mark.parametrize(
    ("name", "checker", "uncovered", "unsupported"),
    [
        ("complete", thorough_checker, 0, 0),
        ("partial", thorough_checker, 1, 1),
        ("complete", lambda _: reply({"claims": []}), 0, 4),
        ("complete", lambda _: reply("COMPLETE"), 0, 4),
    ],
)
def test_a_checker_is_never_kinder_than_z3(assessor, name, checker, uncovered, unsupported):
    verdicts, _ = staged(check, assessor, name, checker)
    (verdict,) = [verdict for verdict in verdicts if verdict.category == "quantifier"]
    assert (len(verdict.uncovered), len(verdict.unsupported)) == (uncovered, unsupported)
    assert verdict.complete == (unsupported == 0)


def test_the_pruner_finds_idle_steps_and_removes_none_unconfirmed(assessor):
    pruned, assignment = staged(prune, assessor, "padded", lambda _: reply("Looks fine!"))
    assert [(r.step, r.justification, r.confirmed) for r in assignment.removals] == [
        (PADDING, "trivial", False),
        (LAST, "reassertion", False),
    ]
    assert pruned.versions == versions_of("padded", assessor.targets)


@pytest.mark.parametrize(
    ("name", "steps"),
    [
        ("complete", [(9, ONE_PUSH), (10, OTHER_PUSH), (20, LAST), (20, FIRST.partition(" //")[0])]),
        ("hollow", [(16, "twice(s);"), (26, "assert(last > 0);")]),
    ],
)
def test_a_winner_is_written_as_verus_saw_it_with_every_step_reported(assessor, name, steps):
    winner, mechanical = measured(assessor, name), assessor.mechanical
    own = {result.name: result for result in results_of(mechanical.drafts)}
    lifted = mechanical.lift({t.path: model_result(t, winner, own[t.path]) for t in winner.versions})
    assert lifted.text == path_of(name).read_text()
    assert [(step.line, step.text) for step in lifted.report.steps] == steps


@pytest.mark.parametrize(
    ("proposed", "fault"),
    [
        (PROPOSALS["complete"], CRASH),
        (proposal((2, FIRST)), "line 2 is in no function that has facts to state"),
        (proposal((14, FIRST)), "nothing can go `before` at line 14: no statement starts there"),
        (proposal((SUMS, "assume(false);"), (GROWS, "assume(false);")), "at `assume(false);`"),
    ],
)
def test_repair_asks_twice_a_round_and_then_withdraws(assessor, proposed, fault):
    lifted, requests = refined(assessor, agents(proposed))
    assert [request.schema for request in requests] == ["Proposal"] * 9
    assert [one.faults[0].endswith(fault) for one in lifted.report.rounds[1:]] == [True] * 3
    assert [choice.chosen for choice in lifted.report.model.choices] == ["mechanical"] * 2


def test_a_program_that_is_too_large_is_shown_one_function_at_a_time(assessor):
    lifted, requests = refined(
        assessor, lambda _: failure(400, "invalid_request_error", "prompt is too long")
    )
    shown = [("fn grows" in request.text, "fn sum_ends" in request.text) for request in requests]
    assert shown == [(True, True), (True, False), (False, True)]
    assert lifted.report.model.notes[2] == "small::sum_ends alone is too large for the model"


def test_a_failed_service_or_a_spent_budget_leaves_the_mechanical_lift(assessor):
    refused, _ = refined(assessor, failure(401, "authentication_error"))
    spent, requests = refined(assessor, agents(PROPOSALS["complete"]), budget=100)
    assert refused.text == spent.text == assessor.mechanical.lift().text
    assert ("status 401" in refused.failure, spent.failure, requests) == (True, "", [])
