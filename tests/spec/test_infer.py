import json
from random import Random

import pytest
from model_server import ModelServer, reply
from typer.testing import CliRunner

from vcot_lift import spec
from vcot_lift.cli.spec import app
from vcot_lift.errors import BadInput
from vcot_lift.model.client import Model
from vcot_lift.spec.harness import Failure
from vcot_lift.spec.inference import surviving
from vcot_lift.spec.model_proposer import model_proposer
from vcot_lift.spec.mutants import Implementation
from vcot_lift.spec.search import Examples, Move, search
from vcot_lift.spec.suite import Case

CLAUSES = {
    "exact": lambda call: call[1] == call[0],
    "at least": lambda call: call[1] >= call[0],
    "true": lambda call: True,
    "wrong": lambda call: call[1] > call[0],
    "undecided": lambda call: None,
}


@pytest.fixture
def examples(target_of):
    """One call of the identity, and four mutants."""
    case = Case((5,), True, outcome=(5,), kills=frozenset({0, 1, 2}))
    mutants = [Implementation(name, f"{{ {name} }}") for name in ("more", "less", "panics", "same")]
    return Examples(target_of("fn f(n: u8) -> u8 { n }"), {case: [(6,), (4,), Failure.PANIC, (5,)]}, mutants)


def play(examples, *moves):
    """The history after these moves, and the uncaught mutant that each was made in sight of."""
    script, shown = iter(moves), []

    def propose(history):
        shown.append(history.uncaught)
        kind, _, clause = next(script).partition(" ")
        return Move(kind, [clause])

    def test(clauses):
        return [examples.check(clause, CLAUSES[clause]) for clause in clauses]

    return search(propose, test, examples, Random(0), threshold=90, budget=12), shown


def test_mutants_without_a_wrong_output_are_left_out_and_counted(examples):
    assert (len(examples.wrong), examples.equivalent, examples.only_failing) == (2, 1, 1)


def test_only_a_better_correct_submission_becomes_the_answer(examples):
    moves = ["submit at least", "probe exact", "submit wrong", "submit undecided", "submit true", "stop"]
    history, _ = play(examples, *moves)
    assert [turn.completeness for turn in history.turns] == [50, None, None, None, 0]
    assert history.best.move.clauses == ["at least"]
    assert history.turns[2].feedback[0].fault == "it is false when n = 5 gives result = 5"


def test_a_tautology_is_never_the_answer(examples):
    assert play(examples, "submit true", "stop")[0].best is None


def test_an_answer_loses_its_tautologies_and_what_a_held_out_call_refutes(examples):
    held_out = Examples(examples.target, {Case((9,), True, outcome=(8,)): []}, [])
    known = CLAUSES | {"at most": lambda call: call[1] <= call[0]}
    submitted = [examples.check(clause, known[clause]) for clause in ("true", "at least", "at most")]
    assert list(surviving(submitted, known, held_out)) == ["at most"]


def test_a_models_unreadable_reply_costs_one_turn(examples):
    script = reply("no JSON"), reply({"reasoning": "", "kind": "submit", "clauses": [" exact,"]})
    with ModelServer(*script) as server, Model(server.settings()) as model:

        def test(clauses):
            return [examples.check(clause, CLAUSES[clause]) for clause in clauses]

        history = search(model_proposer(model, examples), test, examples, Random(0), 90, 12)
    assert [turn.completeness for turn in history.turns] == [None, 100]
    assert "n = 5 gives result = 5" in server.requests[0].text


def test_the_search_stops_at_the_threshold(examples):
    assert len(play(examples, "submit true", "submit exact", "submit true")[0].turns) == 2


def test_a_hard_case_gets_an_uncaught_mutant_and_four_more_turns(examples):
    _, shown = play(examples, *["submit at least"] * 20)
    assert shown == [None] * 12 + ["{ more }\nWith this body, n = 5 gives result = 6"] * 4


def test_templates_find_what_the_author_left_out(verus, programs):
    command = ["infer", str(programs / "lists.rs"), "--function", "largest", "--json"]
    result = json.loads(CliRunner().invoke(app, command).stdout)
    assert result["label"] == "proved"
    assert result["clauses"] == [
        "exists|i: int| 0 <= i < values@.len() && (#[trigger] values@[i]) == best",
        "forall|i: int| 0 <= i < values@.len() ==> (#[trigger] values@[i]) <= best",
    ]
    unseen = result["held_out"]
    assert unseen["inputs_accepted"] == unseen["inputs"] > 100
    assert unseen["mutants_rejected"] == unseen["mutants"] > 0


def test_a_clause_that_verus_does_not_prove_is_only_tested(verus, file_of):
    path = file_of("""fn f(n: u8) -> u32 {
        let mut sum = 0;
        for _ in 0..n { sum += 3; }
        sum
    }""")
    lines = CliRunner().invoke(app, ["infer", str(path), "--function", "f"]).stdout.splitlines()
    assert lines[0].startswith("// tested")
    assert lines[-3:] == ["// name the result: -> (result: ..)", "ensures", "    result == 3 * n,"]


@pytest.mark.parametrize(
    ("name", "doubt"),
    [
        ("outer", "`helper` at unproved_helper.rs:3 does not verify: postcondition not satisfied"),
        ("admitted", "`admitted` at unproved_helper.rs:5 uses `assume` or `admit`"),
    ],
)
def test_a_clause_that_rests_on_something_unproved_is_only_tested(verus, programs, name, doubt):
    result = spec.infer(programs / "unproved_helper.rs", name, verus_args=["--verify-root"])
    assert (result.clauses, result.label, result.doubts) == (["r == x"], "tested", [doubt])


def test_the_answer_is_the_real_clause_and_not_a_tautology(verus, programs):
    result = spec.infer(programs / "tautology.rs", "half")
    assert result.clauses == ["r == (match x { Some(y) => Some(y / 2), None => None })"]
    assert result.label == "proved"


def test_templates_search_again_when_a_rare_input_refutes_them(verus, file_of):
    path = file_of("""const RARE: u64 = 123456789012;
        fn f(x: u64) -> (r: u64) { if x == RARE { 0 } else { x } }""")
    assert spec.infer(path, "f").clauses == ["r == (if x == RARE { 0 } else { x })"]


def test_a_method_with_structured_outputs(verus, programs):
    result = spec.infer(programs / "shapes.rs", "press")
    assert result.label == "proved"
    assert "final(self).undo.items@ == old(self).undo.items@.push(key)" in result.clauses


def test_a_function_that_cannot_run_is_bad_input(verus, programs):
    with pytest.raises(BadInput, match="no valid input"):
        spec.infer(programs / "hard.rs", "impossible")


def test_a_model_sees_its_history_and_never_the_authors_clause(verus, file_of):
    path = file_of("fn f(a: u8, b: u8) -> (r: u8) ensures r - 0 >= a { if a > b { a } else { b } }")
    exact = ["r >= a && r >= b", "r == a || r == b"]
    with ModelServer(
        reply({"reasoning": "Is it the first?", "kind": "probe", "clauses": ["r == a", "r == c"]}),
        reply("no JSON at all"),
        reply({"reasoning": "", "kind": "submit", "clauses": ["r == a || r == b,"]}),
        reply({"reasoning": "", "kind": "submit", "clauses": exact}),
    ) as server:
        result = spec.infer(path, "f", model=server.settings())
    last = server.requests[-1].text
    for told in (
        "Is it the first?",
        "it is false when a = 0",
        "cannot find value `c`",
        "turn was lost",
        "completeness 0%",
    ):
        assert told in last
    assert "r - 0" not in last
    assert (result.clauses, result.label, len(result.turns)) == (exact, "proved", 4)
