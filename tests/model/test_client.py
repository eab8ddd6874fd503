import json
import logging
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Barrier

import pytest
from model_server import KEY, ModelServer, Response, cut_stream, error_in_stream, failure, reply
from pydantic import BaseModel, Field

from vcot_lift.errors import BadInput
from vcot_lift.files import cache_folder
from vcot_lift.model.client import Model
from vcot_lift.model.errors import BudgetSpent, ServiceFailed, TooLarge, UnreadableReply
from vcot_lift.model.prompts import Prompt
from vcot_lift.model.usage import Usage


class Verdict(BaseModel):
    complete: bool
    line: int = Field(1, ge=1)


PROMPT = Prompt("Is it complete?", system="You check proofs.", context="The program.", name="check")
YES = {"complete": True}


def ask(server, prompt=PROMPT, **settings):
    with Model(server.settings(**settings)) as model:
        return model.ask(prompt, Verdict)


def test_a_request_streams_marks_what_to_cache_and_gives_the_schema_twice():
    with ModelServer(reply(YES)) as server:
        assert ask(server) == Verdict(complete=True)
    (request,) = server.requests
    context, task = request.body["messages"][0]["content"]
    assert request.body["stream"]
    assert request.body["system"][0]["cache_control"] == context["cache_control"] == {"type": "ephemeral"}
    assert "cache_control" not in task
    assert request.schema == "Verdict"
    assert json.dumps(Verdict.model_json_schema()) in task["text"]


def test_an_answer_in_a_code_block_is_read():
    with ModelServer(
        reply('Say\n```\n{"complete": false}\n```\nor\n```json\n{"complete": true}\n```')
    ) as server:
        assert ask(server).complete


@pytest.mark.parametrize(
    "fault",
    [
        failure(429, "rate_limit_error"),
        failure(529, "overloaded_error"),
        failure(500),
        failure(408, "timeout_error"),
        failure(400, headers={"x-should-retry": "true"}),
        cut_stream(),
        cut_stream(json.dumps({"complete": False})),
        cut_stream(cleanly=False),
        error_in_stream("overloaded_error"),
        Response("<html>Sign in</html>", headers={"content-type": "text/html"}),
        Response("event: message_start\ndata: {not json\n\n"),
        Response('event: message_delta\ndata: {"type": "message_delta"}\n\n'),
        Response("event: message_start\ndata: [1]\n\n"),
    ],
)
def test_a_passing_fault_is_retried_a_bounded_number_of_times(fault):
    with ModelServer(fault, reply(YES)) as server:
        assert ask(server, cache=False).complete
    with ModelServer(lambda _: fault) as server, pytest.raises(ServiceFailed):
        ask(server, attempts=3)
    assert len(server.requests) == 3


@pytest.mark.parametrize(
    ("response", "error", "words"),
    [
        (failure(401, "authentication_error", "invalid key"), ServiceFailed, "401, invalid key"),
        (failure(404, "not_found_error", "model: nope"), ServiceFailed, "model: nope"),
        *(
            (failure(429, "rate_limit_error", details={"error_code": code}), ServiceFailed, "429")
            for code in ("enforced_spend_limit_reached", "contract_spend_limit_reached")
        ),
        (failure(500, headers={"x-should-retry": "false"}), ServiceFailed, "500"),
        (error_in_stream("invalid_request_error"), ServiceFailed, "scripted failure"),
        (failure(413, "request_too_large"), TooLarge, "too large"),
        (failure(400, "invalid_request_error", "prompt is too long: 9 tokens > 8"), TooLarge, "9 tokens"),
        (failure(400, message="request exceeds the available context size"), TooLarge, "too large"),
        (reply("{", "model_context_window_exceeded"), TooLarge, "context"),
        (reply("I think so!"), UnreadableReply, "Invalid JSON"),
        (reply(""), UnreadableReply, "Invalid JSON"),
        (reply("[" * 100_000), UnreadableReply, "Invalid JSON"),
        (reply({"complete": True, "line": 0}), UnreadableReply, "line: Input should be greater"),
        (reply(YES, "max_tokens"), UnreadableReply, "cut off"),
        (reply(YES, "refusal"), UnreadableReply, "declined"),
        (reply(YES, "schema_enforcement_failed"), UnreadableReply, "schema_enforcement_failed"),
    ],
)
def test_a_lasting_fault_is_named_and_neither_retried_nor_cached(response, error, words):
    with ModelServer(response, reply({"complete": False})) as server:
        with pytest.raises(error, match=words):
            ask(server)
        assert len(server.requests) == 1
        assert not ask(server).complete


def test_a_server_that_has_gone_is_a_service_failure():
    with ModelServer() as server:
        pass
    with pytest.raises(ServiceFailed, match=server.url):
        ask(server, attempts=2)


@pytest.mark.parametrize(
    ("headers", "wait"),
    [
        ({"retry-after": "7"}, 7),
        ({"retry-after": "7", "retry-after-ms": "250"}, 0.25),
        ({"retry-after": "86400"}, 30),
        ({"retry-after": "-1"}, 0),
        ({"retry-after": "Fri, 01 Jan 2100 00:00:00 GMT"}, 30),
        ({"retry-after": "soon"}, pytest.approx(1.5, abs=0.5)),
    ],
)
def test_retry_after_is_obeyed_up_to_the_cap(headers, wait, monkeypatch):
    waits = []
    monkeypatch.setattr("vcot_lift.processes.stopping.wait", lambda timeout: waits.append(timeout))
    with ModelServer(failure(429, "rate_limit_error", headers=headers), reply(YES)) as server:
        ask(server, longest_wait=30)
    assert waits == [wait]


def test_the_cache_answers_only_the_same_question_to_the_same_model():
    with ModelServer(lambda _: reply(YES)) as server:
        ask(server)
        with Model(server.settings()) as model:
            assert model.ask(PROMPT, Verdict).complete
        assert model.usage == Usage(cached_replies=1)
        ask(server, Prompt("Another?"))
        ask(server, model="other")
        ask(server, cache=False)
    assert len(server.requests) == 4


@pytest.mark.parametrize("damage", [b"", b'{"compl', b"\xff\0"])
def test_a_damaged_cache_entry_is_replaced(damage):
    with ModelServer(lambda _: reply(YES)) as server:
        ask(server)
        (entry,) = cache_folder().rglob("*.json")
        entry.write_bytes(damage)
        assert ask(server).complete
    assert json.loads(entry.read_text()) == YES


def test_tokens_are_counted_for_failed_attempts_too():
    answer = reply(YES, cache_read_input_tokens=7, cache_creation_input_tokens=5)
    with ModelServer(cut_stream(), answer) as server, Model(server.settings()) as model:
        model.ask(PROMPT, Verdict)
    assert model.usage == Usage(2, 0, 200, cache_write_tokens=5, cache_read_tokens=7, output_tokens=21)


def ask_at_once(model, count, context=""):
    with ThreadPoolExecutor(count) as pool:
        return [
            pool.submit(model.ask, Prompt(f"Question {n}", context=context), Verdict) for n in range(count)
        ]


def test_questions_run_concurrently_and_each_gets_a_transcript_line(tmp_path):
    together = Barrier(5, timeout=30)
    transcript = tmp_path / "transcript.jsonl"

    def respond(request):
        together.wait()
        return reply({"complete": "Question 3" in request.text})

    with ModelServer(respond) as server, Model(server.settings(transcript=transcript)) as model:
        answers = [future.result().complete for future in ask_at_once(model, 5)]
    assert answers == [False, False, False, True, False]
    assert model.usage.tokens == 5 * 120
    lines = [json.loads(line) for line in transcript.read_text().splitlines()]
    assert sorted(line["prompt"]["task"] for line in lines) == [f"Question {n}" for n in range(5)]


@pytest.mark.parametrize("failures", [0, 2])
def test_questions_with_one_prefix_wait_until_a_reply_begins_but_not_until_it_ends(failures):
    together, begun = Barrier(5, timeout=10), []

    def respond(_):
        number = len(server.requests)
        time.sleep(0.1)
        begun.append(time.monotonic())
        return failure(529) if number <= failures else replace(reply(YES), midway=together.wait)

    with ModelServer(respond) as server, Model(server.settings()) as model:
        assert all(future.result().complete for future in ask_at_once(model, 5, "The program."))
    assert len(server.requests) == 5 + failures
    assert all(server.requests[n + 1].time > begun[n] for n in range(failures + 1))


def test_questions_with_different_prefixes_do_not_wait():
    together = Barrier(2, timeout=10)

    def respond(_):
        together.wait()
        return reply(YES)

    with ModelServer(respond) as server, Model(server.settings()) as model, ThreadPoolExecutor(2) as pool:
        answers = pool.map(lambda context: model.ask(replace(PROMPT, context=context), Verdict), "ab")
        assert [answer.complete for answer in answers] == [True, True]


def test_concurrent_questions_stay_within_the_budget():
    def respond(request):
        return reply(YES, output_tokens=request.body["max_tokens"])

    with ModelServer(respond) as server, Model(server.settings(budget=3500, max_tokens=1000)) as model:
        errors = [type(future.exception()) for future in ask_at_once(model, 8, "The program.")]
    assert errors.count(BudgetSpent) == 5
    assert len(server.requests) == 3
    assert model.usage.tokens <= 3500


def test_a_reply_that_the_budget_cut_short_blames_the_budget():
    with ModelServer(reply("{", "max_tokens")) as server, pytest.raises(BudgetSpent):
        ask(server, budget=2000)
    assert server.requests[0].body["max_tokens"] < 2000


def test_an_echoed_key_reaches_no_error_log_cache_or_transcript(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    transcript = tmp_path / "transcript.jsonl"
    script = failure(401, "authentication_error", f"bad key {KEY}"), reply({**YES, "note": KEY})
    with ModelServer(*script) as server:
        with pytest.raises(ServiceFailed) as raised:
            ask(server, transcript=transcript)
        ask(server, Prompt(f"// {KEY}"), transcript=transcript)
    (entry,) = cache_folder().rglob("*.json")
    for kept in "".join(traceback.format_exception(raised.value)), transcript.read_text(), entry.read_text():
        assert "[redacted]" in kept
        assert KEY not in kept
    assert KEY not in caplog.text + repr(server.settings())


@pytest.mark.parametrize("key", [f"{KEY}\n", f"{KEY}\u2026"])
def test_a_badly_pasted_key_fails_without_being_shown(key):
    with ModelServer() as server, pytest.raises(ServiceFailed) as raised:
        ask(server, api_key=key)
    assert KEY not in str(raised.value)


def test_a_local_server_needs_no_key():
    with ModelServer(reply(YES)) as server:
        assert ask(server, api_key=None).complete


def test_no_key_is_a_clear_error(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    with ModelServer() as server, pytest.raises(ServiceFailed, match="set ANTHROPIC_API_KEY"):
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        ask(server, api_key=None, base_url=None)


def test_bad_settings_fail_before_any_request(tmp_path):
    with ModelServer() as server:
        with pytest.raises(BadInput, match="http://"):
            ask(server, base_url=server.url.removeprefix("http://"))
        with pytest.raises(BadInput, match="cannot write"):
            ask(server, transcript=tmp_path)
    assert not server.requests
