import json
from http.server import BaseHTTPRequestHandler

import pytest
from dataset.samples import ZEROS
from loopback import Loopback
from model_server import KEY, ModelServer, failure, reply

import vcot_lift
from vcot_lift.dataset import asking
from vcot_lift.dataset.jsonl import write_rows
from vcot_lift.dataset.programs import Program
from vcot_lift.dataset.tasks import cut_tasks
from vcot_lift.errors import BadInput
from vcot_lift.model.errors import ServiceFailed
from vcot_lift.model.settings import ModelSettings

TASKS = list(cut_tasks(Program("z.rs", ZEROS), 0))[:3]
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


class Batches(BaseHTTPRequestHandler):
    """A batch ends when it is asked about for the second time. The first request of all expires."""

    def do_POST(self):
        self.server.batches.append(
            json.loads(self.rfile.read(int(self.headers["content-length"])))["requests"]
        )
        self.answer({"id": str(len(self.server.batches) - 1)})

    def do_GET(self):
        number, *results = self.path.removeprefix("/v1/messages/batches/").split("/")
        if results:
            requests = reversed(self.server.batches[int(number)])
            self.answer(*({"custom_id": r["custom_id"], "result": self.result(r)} for r in requests))
        else:
            status = "ended" if number in self.server.polled else "in_progress"
            self.server.polled.add(number)
            self.answer({"processing_status": status, "results_url": f"{self.server.url}{self.path}/results"})

    def result(self, request):
        content = [{"type": "thinking", "thinking": ""}, {"type": "text", "text": json.dumps(DONE)}]
        message = {
            "content": content,
            "stop_reason": "end_turn",
            "usage": {"input_tokens": 5, "output_tokens": 2},
        }
        return (
            {"type": "expired"}
            if request is self.server.batches[0][0]
            else {"type": "succeeded", "message": message}
        )

    def answer(self, *objects):
        self.send_response_only(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write("\n".join(map(json.dumps, objects)).encode())


def test_a_batch_is_paid_for_once_and_only_what_it_missed_is_sent_again(run, tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(asking, "_POLL_SECONDS", 0)
    with Loopback(Batches) as server:
        server.batches, server.polled = [], set()
        model = ModelSettings("scripted", server.url, KEY)
        with pytest.raises(KeyboardInterrupt):
            run(model, batch=True, progress=interrupt)
        asked = run(model, batch=True)
    assert list(map(len, server.batches)) == [3, 1]
    assert server.batches[0][0]["params"]["max_tokens"] == model.max_tokens
    assert [row["completion"] for row in rows(tmp_path)] == [ZEROS] * 3
    assert asked.usage.tokens == 21
