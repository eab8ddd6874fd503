import json
import shutil

import pytest
from dataset.samples import LEMMAS, RELEASED, TINY, ZEROS, folder
from model_server import ModelServer, reply
from program import cli

import vcot_lift
from vcot_lift.bench.completions import program_in, read_completions
from vcot_lift.bench.holes import TaskText
from vcot_lift.bench.marking import Mark, Marking, Submission
from vcot_lift.bench.plot import check_plot, plot
from vcot_lift.bench.scoring import Scores, summarise
from vcot_lift.bench.tasks import cut_tasks, load_tasks, read_released
from vcot_lift.dataset.inputs import SourceFile, VerusSettings
from vcot_lift.dataset.journal import write_rows
from vcot_lift.errors import BadInput

IDLE = LEMMAS.replace("total(n) + 1 > n", "total(n) + 1 > 0")  # its theorem has no use for the lemma
LENGTH = "assert(v@.len() == old(v)@.len() + 1);"
GROW = TINY.replace("v.push(7);", f"v.push(7);\n    {LENGTH}\n    assert(v@[old(v).len() as int] == 7);")
TASKS = {
    task.id: task
    for name, text in [("z.rs", ZEROS), ("l.rs", IDLE), ("g.rs", GROW)]
    for task in cut_tasks(SourceFile(name, text), 0)
}
ASSERTIONS, EVERYTHING, LEMMA = "type/assertion/z_assertion", "ratio/100/z_v3", "type/lemma/l_lemma"
FIRST, SECOND = "assert(Seq::<u8>::empty().len() == 0);", "assert(before.push(0).len() == before.len() + 1);"
REWORDED = ZEROS.replace("v.len() <= i,", "i - v.len() >= 0,")


def mark(verus, name, completion):
    return Marking(VerusSettings.of(verus.path, (), None), {}).make(Submission(TASKS[name], completion))


@pytest.fixture
def bench(tmp_path):
    write_rows(tmp_path / "tasks.jsonl", TASKS.values())
    return tmp_path


def test_build_says_which_holes_verus_misses_and_both_layouts_agree(verus, tmp_path):
    source, output = folder(tmp_path / "in", {"z.rs": ZEROS, "bad.rs": ""}), tmp_path / "out"
    built = json.loads(cli("bench", "build", source, "-o", output, "--released-layout", "--json").stdout)
    tasks = load_tasks(output)
    assert built["programs"]["statuses"] == {"verified": 1, "bad-input": 1}
    assert {"dimension": "type", "stratum": "assertion", "tasks": 1, "verify_empty": 1} in built["strata"]
    assert [task.verifies_empty for task in tasks] == ["invariant\n" in task.text for task in tasks]
    assert [t.model_copy(update={"verifies_empty": None}) for t in tasks] == list(read_released(output))

    assert vcot_lift.build_bench(source, output).programs.reused == 2
    assert not list(output.rglob("*.rs"))


def test_build_imports_the_released_layout(verus, tmp_path):
    files = {"org/l.rs": IDLE, f"{LEMMA}.rs": TASKS[LEMMA].text}
    vcot_lift.build_bench(folder(tmp_path / "in", files), tmp_path / "out")
    assert load_tasks(tmp_path / "out") == [TASKS[LEMMA].model_copy(update={"verifies_empty": True})]


@pytest.mark.parametrize(
    ("name", "completion", "status", "restored"),
    [
        (ASSERTIONS, ZEROS, "verified", 1),
        (ASSERTIONS, ZEROS.replace(SECOND, "assert(v.len() == before.len() + 1);"), "verified", 1),
        (ASSERTIONS, ZEROS.replace(SECOND, "assert(i < n);"), "verified", 0),
        ("type/assertion/g_assertion", GROW.replace(LENGTH, ""), "verified", 0.5),
        (ASSERTIONS, TASKS[ASSERTIONS].text, "verified", 0),
        (ASSERTIONS, ZEROS.replace(SECOND, "assume(false);"), "unverified", 0),
        (ASSERTIONS, ZEROS.replace("ensures v.len() <= n", "ensures true"), "unverified", 0),
        (EVERYTHING, ZEROS, "verified", 1),
        (EVERYTHING, TASKS[ASSERTIONS].text, "verified", 0),
        (EVERYTHING, REWORDED, "verified", 1),
        (EVERYTHING, REWORDED.replace(FIRST, "").replace(SECOND, ""), "verified", 0),
        (EVERYTHING, TASKS[EVERYTHING].text, "unverified", 0),
    ],
    ids=lambda value: "" if "verus!" in str(value) else None,
)
def test_the_model_free_score(verus, name, completion, status, restored):
    found = mark(verus, name, completion)
    assert (found.status, found.compiles, found.restored) == (status, True, restored)


def test_a_task_whose_holes_cost_nothing_has_no_model_free_score(verus):
    for completion in (IDLE, TaskText(TASKS[LEMMA].text, IDLE).empty()):
        found = mark(verus, LEMMA, completion)
        assert (found.status, found.restored) == ("verified", None)


def test_overall_accuracy_is_the_papers_and_a_missing_completion_is_wrong():
    names = list(TASKS)[:5]
    compiles, correct = [True, False, True, False], [True, True, False, None]
    marks = {n: Mark(id=n, status="unverified", compiles=c) for n, c in zip(names, compiles, strict=False)}
    total = summarise([TASKS[n] for n in names], marks, marks, dict(zip(names, correct, strict=False)))[-1]
    assert (total.tasks, total.answered, total.syntactic_accuracy, total.semantic_accuracy) == (
        5,
        4,
        0.4,
        0.4,
    )
    assert total.overall_accuracy == (1 + 0.5 + 0.25) / 5


def test_score_judges_draws_and_resumes(verus, bench):
    broken = ZEROS.replace("i <= n,", "i <= m,")
    rows = {ASSERTIONS: f"Here it is:\n```rust\n{ZEROS}```\nDone.", "type/invariant/z_invariant": broken}
    lines = (json.dumps({"id": name, "completion": text}) for name, text in rows.items())
    (bench / "mine.jsonl").write_text("\ufeff" + "\r\n\r\n".join(lines))
    command = ["bench", "score", bench, bench / "mine.jsonl", "-o", bench / "out", "--dimension", "type"]
    with ModelServer(lambda _: reply({"reason": "The same.", "correct": True})) as server:
        judged = [*command, "--judge", "scripted", "--base-url", server.url, "--no-cache"]
        table = cli(*judged, "--plot", bench / "plot.svg").stdout
        assert json.loads(cli(*judged, "--json").stdout) == json.loads(
            (bench / "out/scores.json").read_text()
        )
    assert len(server.requests) == 2
    found = {" ".join(line.split()) for line in table.splitlines()}
    assert "type assertion 2 1 50.0% 50.0% 50.0% 50.0% 50.0% 0" in found
    assert "type invariant 1 1 0.0% 100.0% 50.0% 0.0% 0.0% 0" in found
    assert "type lemma 1 0 0.0% 0.0% 0.0% 0.0% - 1" in found
    assert "Facts restored" in (bench / "plot.svg").read_text()


@pytest.mark.parametrize(
    ("names", "message"),
    [(["x"], "unknown task x"), ([LEMMA] * 2, "two completions of"), ([], "no completion")],
)
def test_completions_that_do_not_fit_are_refused(bench, names, message):
    (bench / "mine.jsonl").write_text("".join(json.dumps({"id": n, "completion": ""}) + "\n" for n in names))
    with pytest.raises(BadInput, match=message):
        vcot_lift.score_bench(bench, bench / "mine.jsonl")


def scored(bench, rows, **options):
    lines = (json.dumps({"id": name, "completion": text}) + "\n" for name, text in rows.items())
    (bench / "mine.jsonl").write_text("".join(lines))
    return vcot_lift.score_bench(bench, bench / "mine.jsonl", jobs=1, **options).strata[-1]


def test_junk_on_a_vacuous_task_scores_what_a_blank_does(verus, tmp_path):
    bench = shutil.copytree(RELEASED / "bench", tmp_path / "bench")
    right = {"type/invariant/zero_invariant": (bench / "org/zero.rs").read_text()}
    junk = {"type/assertion/easy_assertion": "use vstd::prelude::*;\nverus!{}"}
    with_junk, without = (scored(bench, rows, dimension="type") for rows in (right | junk, right))
    assert (with_junk.answered, without.answered) == (2, 1)
    for score in (with_junk, without):
        assert (score.syntactic_accuracy, score.verified, score.facts_restored, score.vacuous) == (
            0.5,
            0.5,
            1,
            1,
        )


def test_a_sample_keeps_the_other_marks_and_scores_only_itself(verus, tmp_path):
    bench = shutil.copytree(RELEASED / "bench", tmp_path / "bench")
    junk = {task.id: "junk" for task in load_tasks(bench)}
    scored(bench, junk, output=tmp_path / "out")
    marks = (tmp_path / "out/marks.jsonl").read_text()
    assert scored(bench, junk, output=tmp_path / "out", sample=1).tasks == 1
    assert (tmp_path / "out/marks.jsonl").read_text() == marks


def test_the_authors_own_proof_completes_every_task_of_its_lift(verus, tmp_path):
    vcot_lift.build_bench(RELEASED / "dataset/lifted", tmp_path, jobs=1)
    own = (RELEASED / "programs/zero.rs").read_text()
    rows = {task.id: own for task in load_tasks(tmp_path) if task.program == "zero.rs"}
    score = scored(tmp_path, rows)
    assert score.verified == len(rows) / score.tasks > 0.5


QUOTE, DRAFT = TASKS[EVERYTHING].text, ZEROS.replace("i <= n,", "i <= n, true, true,")


@pytest.mark.parametrize(
    "reply",
    [
        ZEROS,
        f"The task:\n```rust\n{QUOTE}```\nMy answer:\n```rust\n{ZEROS}```",
        f"```\n{ZEROS}```\nIt was:\n```\n{QUOTE}```",
        f"```\n{DRAFT}```\nShorter:\n~~~rust\n{ZEROS}~~~",
        f"```\n{ZEROS}```\nAs in\n```\nverus! {{ fn other() {{}} }}\n```",
        f"```\n{ZEROS}```\nOr:\n```\n{ZEROS[:-20]}",
        f"<answer>\n```rust\n{ZEROS}",
        f"1. Then:\n   ```\n{''.join(f'   {line}' for line in ZEROS.splitlines(True))}   ```",
    ],
    ids=range(8),
)
def test_the_answer_is_the_last_complete_program(reply):
    assert program_in(reply, TASKS[EVERYTHING]) == ZEROS


def test_a_code_block_in_a_comment_is_not_the_answer():
    program = f"/*\n```\nverus! {{ fn example() {{}} }}\n```\n*/\n{ZEROS}"
    assert program_in(program, TASKS[EVERYTHING]) == program


@pytest.mark.parametrize(
    "text",
    [
        "use vstd::prelude::*;\nverus!{}",
        "use vstd::prelude::*;\nverus!{ fn zeros() {} }",
        ZEROS.replace("fn zeros", "#[cfg(any())] fn zeros"),
        f"/* {ZEROS} */",
    ],
    ids=range(4),
)
def test_a_file_without_the_tasks_functions_does_not_compile(tmp_path, text):
    task = TASKS[EVERYTHING].model_copy(update={"verifies_empty": False})
    found = Marking(VerusSettings.of(tmp_path / "no Verus is run", (), None), {}).make(Submission(task, text))
    assert (found.status, found.compiles, found.restored) == ("unverified", False, 0)


def test_a_folder_of_completions_may_hold_blanks_and_the_originals(tmp_path):
    folder(tmp_path, {f"{LEMMA}.rs": IDLE, f"{EVERYTHING}.rs": "\n", "org/l.rs": IDLE})
    assert read_completions(tmp_path, TASKS) == {LEMMA: IDLE, EVERYTHING: ""}


def test_the_plot_has_a_panel_for_each_dimension_and_no_series_of_a_missing_judge(tmp_path):
    marks = {LEMMA: Mark(id=LEMMA, status="verified", compiles=True)}
    scores = Scores({}, None, [], summarise(list(TASKS.values()), marks, marks, None))
    check_plot(path := tmp_path / "scores.svg")
    plot(scores, path, 0o600)
    shown = [
        label in path.read_text() for label in ("Blocks removed", "Location", "Facts restored", "Semantic")
    ]
    assert (shown, path.stat().st_mode & 0o777) == ([True, True, True, False], 0o600)
    with pytest.raises(BadInput, match="must end in"):
        check_plot(tmp_path / "scores.rs")
