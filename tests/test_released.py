"""Files that version 0.2.0 wrote. What we read opens whole, and what we write keeps its fields."""

import json
import shutil
from pathlib import Path

import pytest
from model_server import ModelServer, reply
from program import cli

import vcot_lift
from vcot_lift.bench.completions import read_completions
from vcot_lift.bench.marking import Mark
from vcot_lift.bench.tasks import Task, load_tasks, read_released
from vcot_lift.dataset.journal import read_rows
from vcot_lift.dataset.records import Record

RELEASED = Path(__file__).parents[1] / "fixtures/released"
ZERO = RELEASED / "programs/zero.rs"
# Their keys are data, such as the names of rules.
OPEN_TABLES = ("rules", "inferences", "uncovered")


def stored(path):
    text = path.read_text()
    return list(map(json.loads, text.splitlines())) if path.suffix == ".jsonl" else json.loads(text)


def fields(value, path=""):
    if isinstance(value, dict) and not path.endswith(OPEN_TABLES):
        return {found for key, inner in value.items() for found in fields(inner, f"{path}.{key}")} | {path}
    return {path}.union(*(fields(inner, path) for inner in value)) if isinstance(value, list) else {path}


def missing(name, now):
    return fields(stored(RELEASED / name)) - fields(now)


@pytest.mark.parametrize(
    ("name", "schema"),
    [("dataset/records.jsonl", Record), ("bench/tasks.jsonl", Task), ("scores/marks.jsonl", Mark)],
)
def test_every_value_of_a_row_is_read(name, schema):
    def within(old, new):
        if isinstance(old, dict):
            return all(key in new and within(value, new[key]) for key, value in old.items())
        return len(old) == len(new) and all(map(within, old, new)) if isinstance(old, list) else old == new

    assert within(
        stored(RELEASED / name), [row.model_dump(mode="json") for row in read_rows(RELEASED / name, schema)]
    )


def test_the_released_layout_has_the_same_tasks():
    tasks = {task.id: task.text for task in load_tasks(RELEASED / "bench")}
    assert {task.id: task.text for task in read_released(RELEASED / "bench")} == tasks != {}


def test_completions_are_read_and_are_not_asked_for_again(tmp_path):
    path = Path(shutil.copy(RELEASED / "completions.jsonl", tmp_path))
    replies = {row["id"]: row["completion"] for row in stored(path)}
    assert read_completions(path, replies) == replies
    with ModelServer() as server:
        assert vcot_lift.run_bench(RELEASED / "bench", path, server.settings()).reused == len(replies) == 4
    assert path.read_bytes() == (RELEASED / "completions.jsonl").read_bytes()


def test_the_records_give_the_same_export(tmp_path):
    vcot_lift.export_dataset(RELEASED / "dataset", tmp_path, validation=0, test=0)
    assert (tmp_path / "train.jsonl").read_bytes() == (RELEASED / "export/train.jsonl").read_bytes()


def test_a_report_keeps_its_fields(no_verus, tmp_path):
    cli("lift", ZERO, "--report", tmp_path / "report.json", check=True)
    assert not missing("report.json", stored(tmp_path / "report.json"))


def test_an_explanation_keeps_its_fields(no_verus):
    assert not missing("explanation.json", json.loads(cli("explain", ZERO, "--json", check=True).stdout))


def test_a_graph_keeps_its_fields(tmp_path):
    cli("proof", RELEASED / "problem.smt2", "--dag", tmp_path / "dag.json", check=True)
    assert not missing("dag.json", stored(tmp_path / "dag.json"))


def test_a_check_keeps_its_fields(verus):
    result = cli("check", ZERO, RELEASED / "dataset/lifted/zero.rs", "--json", check=True)
    assert not missing("check.json", json.loads(result.stdout))


def test_a_transcript_is_added_to_with_the_same_fields(verus, tmp_path):
    path = Path(shutil.copy(RELEASED / "transcript.jsonl", tmp_path))
    earlier = stored(path)
    with ModelServer(lambda _: reply("No.", "refusal")) as server:
        vcot_lift.lift(ZERO, model=server.settings(transcript=path), rounds=1)
    assert stored(path)[: len(earlier)] == earlier
    assert not missing("transcript.jsonl", stored(path)[len(earlier) :])


def test_scores_keep_their_fields_and_judgements_are_not_asked_for_again(verus, tmp_path):
    output = shutil.copytree(RELEASED / "scores", tmp_path / "scores")
    with ModelServer() as server:
        scores = vcot_lift.score_bench(
            RELEASED / "bench",
            RELEASED / "completions.jsonl",
            output,
            judge=server.settings(),
            sample=1,
            jobs=1,
        )
    assert scores.strata[-1].semantic_accuracy == 1
    assert not missing("scores/scores.json", stored(output / "scores.json"))
