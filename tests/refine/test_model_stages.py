"""The real SDK, Verus and Z3, with scripted replies from a loopback server."""

import json
import math
import threading
from dataclasses import replace

import pytest
from captured import FIXTURES
from model_server import KEY, ModelServer, cut_stream, failure, reply
from program import cli
from small_program import (
    COMPLETE,
    FIRST,
    GROWS,
    LAST,
    ONE_PUSH,
    OTHER_PUSH,
    PROGRAM,
    SUMS,
    agents,
    listed_facts,
    listed_steps,
    proposal,
    thorough_checker,
)

import vcot_lift
from vcot_lift.lifting.pipeline import lift_mechanically
from vcot_lift.lifting.request import Request
from vcot_lift.model.settings import ModelSettings
from vcot_lift.refine.refinement import refine
from vcot_lift.toolchain.capture import recording
from vcot_lift.toolchain.run import Crate

CHECKED_AND_PRUNED = {"Proposal", "Mapping", "Cuts"}
_made = []


@pytest.fixture
def mechanical(verus, tmp_path_factory):
    """One lift for all tests."""
    if not _made:
        (path := tmp_path_factory.mktemp("program") / "small.rs").write_text(PROGRAM)
        with recording(verus, Crate(path), None) as collect:
            _made.append(
                lift_mechanically(Request(Crate(path), model=ModelSettings("any")), verus, collect())
            )
    return _made[0].lift()


def lifted_by(script, mechanical, deadline=math.inf, **settings):
    timed = replace(_made[0], request=replace(mechanical.request, timeout=600), deadline=deadline)
    with ModelServer(script) as server:
        return refine(timed, server.settings(cache=False, **settings)), server.requests


def chosen(lifted):
    return {choice.function.partition("::")[2]: choice.chosen for choice in lifted.report.model.choices}


def asked(requests, schema):
    return [request for request in requests if request.schema == schema]


def test_a_run_that_is_complete_at_once_makes_at_most_seven_calls(mechanical):
    lifted, requests = lifted_by(agents(COMPLETE), mechanical)
    report = lifted.report
    assert len(requests) <= 7
    assert {request.schema for request in requests} == CHECKED_AND_PRUNED
    assert [(one.author, one.complete, len(one.verdicts)) for one in report.rounds] == [
        ("mechanical", True, 5),
        ("model", True, 5),
    ]
    assert chosen(lifted) == {"grows": "model", "sum_ends": "model"}
    assert report.model.usage.tokens == 120 * len(requests)
    assert [step.author for step in report.steps] == ["model"] * report.summary.steps == ["model"] * 4
    assert all(step.facts for step in report.steps)
    assert FIRST in lifted.text


def test_the_checkers_answer_at_the_same_time(mechanical):
    with_facts = sum(bool(verdict.facts) for verdict in mechanical.report.rounds[0].verdicts)
    everyone = threading.Barrier(with_facts, timeout=20)

    def checker(request):
        response = thorough_checker(request)
        response.midway = everyone.wait
        return response

    lifted, requests = lifted_by(agents(COMPLETE, checker=checker), mechanical, attempts=1)
    assert len(asked(requests, "Mapping")) == with_facts > 1
    assert lifted.report.rounds[-1].complete


def test_a_lift_becomes_complete_in_round_three(mechanical):
    script = agents(proposal((SUMS, "assert(last > 0);")), proposal((SUMS, FIRST)), COMPLETE)
    lifted, requests = lifted_by(script, mechanical)
    rounds = lifted.report.rounds[1:]
    gaps = [{fact for verdict in one.verdicts for fact in verdict.uncovered} for one in rounds]
    assert list(map(len, gaps)) == [2, 1, 0]
    assert [one.complete for one in rounds] == [False, False, True]
    assert f"found no step for the facts {sorted(gaps[1])}" in asked(requests, "Proposal")[2].text
    assert chosen(lifted) == {"grows": "model", "sum_ends": "model"}


def test_each_function_goes_to_the_better_lift_and_the_report_follows(mechanical):
    uneven = proposal((GROWS, f"// first\n// second\n{ONE_PUSH}"), (GROWS, OTHER_PUSH), (SUMS, FIRST))
    lifted, _ = lifted_by(agents(uneven), mechanical)
    assert chosen(lifted) == {"grows": "model", "sum_ends": "mechanical"}
    assert FIRST not in lifted.text
    assert {step.author for step in lifted.report.steps} == {"model", "mechanical"}
    for step in lifted.report.steps:
        assert step.text in lifted.text.splitlines()[step.line - 1]


def test_a_later_and_worse_round_loses_nothing(mechanical):
    partly = proposal((GROWS, ONE_PUSH), (GROWS, OTHER_PUSH), (SUMS, FIRST))
    lifted, _ = lifted_by(agents(partly, proposal((GROWS, ONE_PUSH))), mechanical)
    assert OTHER_PUSH in lifted.text
    assert chosen(lifted)["grows"] == "model"


def test_a_lemma_is_written_before_its_caller_and_an_idle_one_is_dropped(mechanical):
    lemma = "proof fn pushed(s: Seq<int>)\n    ensures s.push(1)[s.len() as int] == 1\n{}"
    script = proposal((GROWS, f"pushed(s); {OTHER_PUSH}"), lemmas=[lemma, "proof fn idle() {}"])
    lifted, _ = lifted_by(agents(script), mechanical)
    assert f"{lemma}\n\nproof fn grows" in lifted.text
    assert "idle" not in lifted.text


PADDING = [(SUMS, f"assert(v.len() + {n} > last + {n} - 1);") for n in range(4)]
PADDED = proposal((SUMS, FIRST), (SUMS, LAST), *PADDING)


def test_a_complete_lift_that_is_too_long_loses(mechanical):
    lifted, _ = lifted_by(agents(PADDED), mechanical)
    choice = lifted.report.model.choices[1]
    assert choice.model.uncovered == 0
    assert choice.model.size > 1.25 * choice.mechanical.size
    assert lifted.text == mechanical.text


def test_an_unreadable_pruner_gives_way_to_the_mechanical_one(mechanical):
    lifted, _ = lifted_by(agents(PADDED, pruner=lambda _: reply("Looks fine!")), mechanical)
    removed = [(r.step, r.justification, r.confirmed) for r in lifted.report.model.removals]
    assert removed == [(text, "trivial", True) for _, text in PADDING]
    assert chosen(lifted)["sum_ends"] == "model"


def test_a_removal_is_checked_and_cannot_reach_the_authors_hint(mechanical):
    def greedy(request):
        assert not any("1 + 1" in text for text in listed_steps(request))
        return reply({"cuts": [{"step": n, "justification": "reassertion"} for n in range(-1, 9)]})

    script = proposal((GROWS, ONE_PUSH), (GROWS, OTHER_PUSH), (GROWS, "assert(0 < 1);"))
    lifted, _ = lifted_by(agents(script, pruner=greedy), mechanical)
    kept = {removal.step: not removal.confirmed for removal in lifted.report.model.removals}
    assert (kept[ONE_PUSH], kept["assert(0 < 1);"]) == (True, False)
    assert "0 < 1" not in lifted.text
    assert ONE_PUSH in lifted.text
    assert "assert(1 + 1 == 2);" in lifted.text


UNTYPED = proposal((GROWS, ONE_PUSH), (GROWS, OTHER_PUSH), (SUMS, FIRST), (SUMS, "assert(v@[last] < 100);"))


def test_verus_s_diagnostics_go_back_for_repair(mechanical):
    lifted, requests = lifted_by(agents(UNTYPED, COMPLETE), mechanical)
    assert "expected `int`, found `usize`" in requests[1].text.partition("was refused")[2].split("cures")[0]
    assert "mismatched types" in lifted.report.rounds[1].faults[0]
    assert [one.complete for one in lifted.report.rounds[1:]] == [True]
    assert LAST in lifted.text


def test_a_step_that_is_never_repaired_costs_only_its_function(mechanical):
    lifted, requests = lifted_by(agents(UNTYPED), mechanical)
    assert len(asked(requests, "Proposal")) == 9
    assert chosen(lifted) == {"grows": "model", "sum_ends": "mechanical"}


def test_a_lying_checker_cannot_make_a_lift_complete(mechanical):
    lifted, _ = lifted_by(agents(proposal((SUMS, "assert(last > 0);"))), mechanical)
    assert [one.complete for one in lifted.report.rounds] == [True, False, False, False]
    assert lifted.text == mechanical.text


@pytest.mark.parametrize(
    "checker",
    [
        lambda request: reply({"claims": [{"fact": fact, "step": 0} for fact in listed_facts(request)]}),
        lambda request: reply({"claims": [{"fact": fact, "step": 99} for fact in listed_facts(request)]}),
        lambda request: reply("COMPLETE"),
    ],
    ids=["wrong step", "no such step", "unreadable"],
)
def test_an_unsupported_verdict_is_incomplete_but_z3_still_chooses(mechanical, checker):
    lifted, _ = lifted_by(agents(COMPLETE, checker=checker), mechanical)
    verdict = next(v for v in lifted.report.rounds[1].verdicts if v.category == "quantifier")
    assert (verdict.complete, verdict.uncovered, bool(verdict.unsupported)) == (False, [], True)
    assert set(chosen(lifted).values()) == {"model"}


@pytest.mark.parametrize(
    "cheat",
    [
        proposal((SUMS, "assume(false);")),
        proposal((SUMS, "return 0;")),
        proposal((SUMS, "} fn other() {")),
        proposal((SUMS, "/*")),
        proposal((GROWS, "free();"), lemmas=["#[verifier::external_body]\nproof fn free() ensures false {}"]),
        proposal((GROWS, "free();"), lemmas=["proof fn free() ensures false {}"]),
        proposal((2, FIRST)),
        proposal((14, FIRST)),
        "Sure! Here is the proof.",
    ],
)
def test_a_cheat_or_garbage_leaves_the_mechanical_lift(mechanical, cheat):
    lifted, requests = lifted_by(agents(cheat), mechanical)
    assert (lifted.text, lifted.failure) == (mechanical.text, "")
    assert [bool(one.faults) and not one.complete for one in lifted.report.rounds[1:]] == [True] * 3
    assert not asked(requests, "Mapping")


def test_passing_failures_of_the_service_are_retried(mechanical):
    busy = failure(429, "rate_limit_error", headers={"retry-after": "0"})
    script = agents(busy, failure(529, "overloaded_error"), cut_stream(), cut_stream(cleanly=False), COMPLETE)
    lifted, requests = lifted_by(script, mechanical)
    assert len(asked(requests, "Proposal")) == 5
    assert (lifted.failure, set(chosen(lifted).values())) == ("", {"model"})


def test_what_was_gained_before_the_service_failed_is_kept(mechanical):
    lifted, _ = lifted_by(agents(COMPLETE, checker=lambda _: failure(529, "overloaded_error")), mechanical)
    assert "529" in lifted.failure
    assert FIRST in lifted.text


def test_a_spent_budget_or_time_ends_the_work_without_failure(mechanical):
    for limit, word in (({"budget": 100}, "budget"), ({"deadline": 0}, "time")):
        lifted, requests = lifted_by(agents(COMPLETE), mechanical, **limit)
        assert (lifted.text, lifted.failure, requests) == (mechanical.text, "", [])
        assert word in lifted.report.model.notes[0]


def test_without_verus_the_model_is_not_asked(no_verus):
    with ModelServer() as server:
        lifted = vcot_lift.lift(FIXTURES / "breaking.rs", model=server.settings())
    assert ("Verus" in lifted.failure, lifted.status, server.requests) == (True, "solver-checked", [])


def test_a_program_too_large_for_the_context_is_lifted_function_by_function(mechanical):
    def small_model(request):
        shown = [line for line, name in ((GROWS, "fn grows"), (SUMS, "fn sum_ends")) if name in request.text]
        if len(shown) > 1:
            return failure(400, "invalid_request_error", "prompt is too long")
        own = [insertion for insertion in COMPLETE["insertions"] if insertion["line"] in shown]
        return agents({"insertions": own, "lemmas": []})(request)

    lifted, _ = lifted_by(small_model, mechanical)
    assert chosen(lifted) == {"grows": "model", "sum_ends": "model"}


def test_the_command_writes_the_mechanical_lift_and_exits_3_if_the_service_fails(mechanical, tmp_path):
    out, report, log = tmp_path / "out.rs", tmp_path / "report.json", tmp_path / "log.jsonl"
    with ModelServer(failure(401, "authentication_error", f"bad key {KEY}")) as server:
        options = ["--model", "m", "--base-url", server.url, "--report", report, "--transcript", log]
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("VCOT_LIFT_API_KEY", KEY)
            result = cli("lift", mechanical.request.crate.root, "-o", out, *options)
    assert (result.returncode, out.read_text()) == (3, mechanical.text)
    assert "status 401" in json.loads(report.read_text())["model"]["failure"]
    assert "status 401" in result.stderr
    assert KEY not in result.stderr + report.read_text() + log.read_text()


def test_the_command_prints_a_models_lift(mechanical):
    with ModelServer(agents(COMPLETE)) as server:
        result = cli("lift", mechanical.request.crate.root, "--model", "m", "--base-url", server.url)
    assert result.returncode == 0
    assert FIRST in result.stdout
    assert "functions lifted by m: 2 of 2" in result.stderr


def test_without_a_model_the_sdk_is_not_loaded_and_nothing_is_sent(mechanical, monkeypatch):
    with ModelServer() as server:
        for name, value in {"API_KEY": KEY, "BASE_URL": server.url}.items():
            monkeypatch.setenv(f"ANTHROPIC_{name}", value)
        monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
        result = cli("lift", mechanical.request.crate.root, "--json")
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"anthropic", "jinja2"}
    assert not server.requests
    (only,) = json.loads(result.stdout)["rounds"]
    assert (only["measured"], [verdict["complete"] for verdict in only["verdicts"]]) == (True, [True] * 5)


@pytest.mark.parametrize(
    "options", [["--budget", "9"], ["--model", ""], ["--model", "m", "--transcript", "small.rs"]]
)
def test_options_that_make_no_sense_are_refused_before_any_work(tmp_path, options):
    (tmp_path / "small.rs").write_text(PROGRAM)
    assert cli("lift", "small.rs", *options, cwd=tmp_path).returncode == 2
    assert (tmp_path / "small.rs").read_text() == PROGRAM
