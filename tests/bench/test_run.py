import json
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler

import pytest
from dataset.samples import ZEROS
from loopback import Loopback
from model_server import KEY, ModelServer, failure, reply

import vcot_lift
from vcot_lift.bench import asking
from vcot_lift.bench.tasks import cut_tasks
from vcot_lift.dataset.inputs import SourceFile
from vcot_lift.dataset.journal import write_rows
from vcot_lift.errors import BadInput
from vcot_lift.model.errors import ServiceFailed
from vcot_lift.model.settings import ModelSettings

TASKS = list(cut_tasks(SourceFile("z.rs", ZEROS), 0))[:3]
DONE = {"completion": ZEROS}


@pytest.fixture
def run(tmp_path):
    write_rows(tmp_path / "tasks.jsonl", TASKS)
    return lambda model, **options: vcot_lift.run_bench(tmp_path, tmp_path / "out.jsonl", model, **options)


def rows(tmp_path):
    return [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]


def test_a_run_resumes_after_the_service_fails_and_never_shows_the_reference(run, tmp_path):
    script = reply(DONE), failure(401, "authentication_error"), reply("No.", "refusal"), reply(DONE)
    with ModelServer(*script) as server:
        with pytest.raises(ServiceFailed, match="the 2 that are left"):
            run(server.settings(cache=False), jobs=1)
        asked = run(server.settings(cache=False), jobs=1)
    assert (asked.questions, asked.reused, asked.unusable, len(server.requests)) == (3, 1, 1, 4)
    assert [(row["id"], row["completion"]) for row in rows(tmp_path)] == sorted(
        zip([task.id for task in TASKS], [ZEROS, "", ZEROS], strict=True)
    )
    assert TASKS[0].text in server.requests[0].text
    assert not any(ZEROS in request.text for request in server.requests)


def test_answers_survive_a_smaller_run_and_another_model(run, tmp_path):
    with ModelServer(lambda _: reply(DONE)) as server:
        run(server.settings())
        assert run(server.settings(), sample=1).reused == 1
        with pytest.raises(BadInput, match="holds the answers of scripted"):
            run(server.settings(model="another"))
    assert len(rows(tmp_path)) == 3


def test_a_higher_limit_asks_again_only_for_what_was_cut_off(run):
    with ModelServer(reply(DONE), reply('{"', "max_tokens"), reply(DONE), reply(DONE)) as server:
        assert run(server.settings(cache=False, max_tokens=100), jobs=1).unusable == 1
        asked = run(server.settings(cache=False, max_tokens=200), jobs=1)
    assert (asked.reused, asked.unusable) == (2, 0)


class Batches(BaseHTTPRequestHandler):
    """A batch ends when it is asked about for the second time. The server's attributes are its faults."""

    def do_POST(self):
        requests = json.loads(self.rfile.read(int(self.headers["content-length"])))["requests"]
        status = self.server.statuses.pop(0) if self.server.statuses else 200
        self.server.batches += [requests] if status in (200, 500, None) else []
        if status:
            self.answer(json.dumps({"id": str(len(self.server.batches) - 1)}), status)

    def do_GET(self):
        name, *results = self.path.partition("?")[0].removeprefix("/v1/messages/batches")[1:].split("/")
        if results:
            requests = reversed(self.server.batches[int(name)])
            rows = (json.dumps({"custom_id": r["custom_id"], "result": self.result(r)}) for r in requests)
            self.answer(self.server.cut("\n".join(rows)))
        elif name:
            self.answer(json.dumps(self.batch(int(name))))
        else:
            listed = [self.batch(number) for number in reversed(range(len(self.server.batches)))]
            self.answer(json.dumps({"data": listed, "has_more": False}))

    def batch(self, number):
        status = "ended" if number in self.server.polled else "in_progress"
        self.server.polled.add(number)
        return {
            "id": str(number),
            "created_at": datetime.now(UTC).isoformat(),
            "processing_status": status,
            "request_counts": {"succeeded": len(self.server.batches[number])},
            "results_url": f"{self.server.url}/v1/messages/batches/{number}/results",
        }

    def result(self, request):
        content = [{"type": "thinking", "thinking": ""}, {"type": "text", "text": json.dumps(DONE)}]
        usage = {"input_tokens": 5, "output_tokens": 2}
        done = {
            "type": "succeeded",
            "message": {"content": content, "stop_reason": "end_turn", "usage": usage},
        }
        return (request is self.server.batches[0][0] and self.server.first_result) or done

    def answer(self, text, status=200):
        self.send_response_only(status)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(text.encode())


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(asking, "_POLL_SECONDS", 0)
    with Loopback(Batches) as server:
        server.batches, server.polled, server.statuses, server.first_result, server.cut = (
            [],
            set(),
            [],
            None,
            str,
        )
        server.model = ModelSettings("scripted", server.url, KEY, attempts=3, longest_wait=0)
        yield server


def interrupt(_):
    raise KeyboardInterrupt


def test_a_batch_is_paid_for_once_and_only_what_it_missed_is_sent_again(run, tmp_path, server):
    server.first_result = {"type": "expired"}
    with pytest.raises(KeyboardInterrupt):
        run(server.model, batch=True, progress=interrupt)
    asked = run(server.model, batch=True)
    assert list(map(len, server.batches)) == [3, 1]
    assert server.batches[0][0]["params"]["max_tokens"] == server.model.max_tokens
    assert [row["completion"] for row in rows(tmp_path)] == [ZEROS] * 3
    assert asked.usage.tokens == 21


def test_a_smaller_run_keeps_all_that_a_batch_answered(run, tmp_path, server):
    with pytest.raises(KeyboardInterrupt):
        run(server.model, batch=True, progress=interrupt)
    run(server.model, batch=True, sample=1)
    assert (len(rows(tmp_path)), len(server.batches)) == (3, 1)


def test_a_request_that_can_never_succeed_is_sent_once(run, tmp_path, server):
    error = {"type": "invalid_request_error", "message": "prompt is too long"}
    server.first_result = {"type": "errored", "error": {"type": "error", "error": error}}
    assert [run(server.model, batch=True).unusable for _ in range(2)] == [1, 1]
    assert len(server.batches) == 1
    assert any("too long" in row["error"] for row in rows(tmp_path))


@pytest.mark.parametrize(("status", "exists"), [(None, True), (500, True), (502, False)])
def test_a_batch_that_was_not_confirmed_is_looked_for(run, tmp_path, server, status, exists):
    server.statuses = [status]
    with pytest.raises(ServiceFailed, match="did not confirm"):
        run(server.model, batch=True)
    assert len(server.batches) == exists
    run(server.model, batch=True)
    assert (len(rows(tmp_path)), len(server.batches)) == (3, 1)


def test_a_batch_that_was_turned_away_is_sent_again(run, server):
    server.statuses = [429, 529]
    assert (run(server.model, batch=True).unusable, len(server.batches)) == (0, 1)


@pytest.mark.parametrize(
    "cut", [lambda text: text[:-9], lambda text: text.rpartition("\n")[0], lambda _: "[]\n" * 3]
)
def test_results_that_are_cut_are_fetched_again_and_not_paid_for_again(run, tmp_path, server, cut):
    server.cut = cut
    with pytest.raises(ServiceFailed, match="cut short"):
        run(server.model, batch=True)
    server.cut = str
    run(server.model, batch=True)
    assert (len(rows(tmp_path)), len(server.batches)) == (3, 1)
