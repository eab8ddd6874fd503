import json

import pytest
from model_server import ModelServer, reply
from typer.testing import CliRunner

from vcot_lift import spec
from vcot_lift.cli.spec import app
from vcot_lift.errors import BadInput, Refused

pytestmark = pytest.mark.usefixtures("verus")


def cli(*args):
    return CliRunner().invoke(app, [*map(str, args)])


def by_name(results):
    return {result.name: result.to_json() for result in results}


def test_the_commands_judge_write_and_score(programs, tmp_path):
    full, small, original = tmp_path / "full.jsonl", tmp_path / "small.jsonl", programs / "lists.rs"
    stressed = cli("stress", original, "--json", "--suite", full, "--reduced", small)
    largest, add_to_all = json.loads(stressed.stdout)["functions"]
    assert (stressed.exit_code, largest["verdict"], add_to_all["verdict"]) == (1, "weak", "tight")
    assert [largest["witness"][key] for key in ("input", "output", "accepted")] == [
        {"values": [0]}, {"best": 0}, {"best": 1},
    ]  # fmt: skip
    assert add_to_all["reduced_suite"]["mutants_killed"] == add_to_all["full_suite"]["mutants_killed"] > 5
    assert len(small.read_text().splitlines()) < 0.15 * len(full.read_text().splitlines())
    assert '"accepted_by": "the postcondition without clause 1"' in small.read_text()

    # One function gets the clause that it lacked, and the other a wrong body and a wrong precondition.
    exists = "<= best,\n exists|i: int| 0 <= i < values.len() && values[i] == best,\n{"
    text = original.read_text().replace("<= best,\n{", exists).replace("<= 255", "<= 256")
    (changed := tmp_path / "changed.rs").write_text(text.replace("values[next] + amount", "amount"))
    scored = cli("score", full, changed, "--json")
    fixed, broken = json.loads(scored.stdout)["functions"]
    assert (scored.exit_code, fixed["passed"]) == (1, True)
    assert {name for name, tally in broken["tests"].items() if tally["failed"]} == {
        "outputs_matched", "invalid_inputs_rejected",
    }  # fmt: skip
    own = cli("score", small, original, "--function", "largest", "--no-code")
    assert own.exit_code == 1
    assert "unexpected outputs rejected  0 of" in own.stdout


def test_the_files_own_types_methods_and_modules(programs):
    results = by_name(spec.stress(programs / "shapes.rs"))
    assert {name: result["verdict"] for name, result in results.items()} == {
        "geometry::width": "weak", "Editor::press": "tight", "search": "weak", "describe": "weak",
    }  # fmt: skip
    assert "Rectangle" in results["geometry::width"]["witness"]["input"]["shape"]
    assert results["describe"]["witness"]["accepted"] == {"summary": [0, 0, False], "rest": []}


def test_ordinary_code_is_examined_without_an_error_of_our_own(programs):
    results = [*spec.stress(programs / "inherent_view.rs"), *spec.stress(programs / "everyday.rs")]
    assert {result.name: result.judgement.reason for result in results if result.verdict != "tight"} == {
        "audit": "at most one output is accepted, but Verus confirmed no valid input"  # `funds` is closed.
    }
    assert len(results) == 14


def test_a_spec_function_that_does_not_terminate_proves_nothing(file_of):
    path = file_of("""spec fn g(n: int) -> int decreases n { g(n) + 1 }
        fn f(x: u8) -> (r: u8) ensures r <= x || g(0) == 0 { x }""")
    (result,) = spec.stress(path)
    assert result.verdict == "unknown"
    assert result.judgement.reason.startswith(
        "a spec function is not known to terminate: `g` at program.rs:3"
    )


def test_the_users_choice_of_triggers_and_functions_does_not_collide_with_ours(programs):
    args = ["--triggers", "--verify-root", "--verify-function", "bump"]
    assert spec.stress(programs / "inherent_view.rs", verus_args=args)[0].verdict == "tight"


def test_hard_cases_get_the_solvers_help_or_a_reason(programs):
    results = by_name(spec.stress(programs / "hard.rs"))
    needle, divides_all = results.pop("needle"), results.pop("divides_all")
    assert (needle["witness"]["input"], needle["witness"]["source"]) == ({"x": 123456789}, "solver model")
    assert (divides_all["verdict"], divides_all["full_suite"]["valid"]) == ("tight", 1)
    assert {result["verdict"] for result in results.values()} == {"unknown"}
    assert {name: result["reason"] for name, result in results.items()} == {
        "impossible": "no valid input was found",
        "off_by_one": "the function breaks its postcondition: x = 1 gives y = 1",
        "spins": "it gave no result on any valid input (endless)",
        "talks": "it is not run, because it uses `remember`, which uses `external_body`",
        "generic": "generic functions are not supported",
    }


@pytest.mark.parametrize(
    ("ensures", "verdict"),
    [
        ("r.len() == v.len(), forall|i: int| 0 <= i < v.len() ==> #[trigger] r[i]@ == v[i]@", "tight"),
        (
            "r.len() == v.len(), forall|i: int| 0 <= i < v.len() ==> #[trigger] r[i].len() == v[i].len()",
            "weak",
        ),
        # Weak, but only on inputs longer than any that is tried.
        ("v.len() < 9999 ==> r@ == v@", "unknown"),
    ],
)
def test_nested_collections_are_compared_by_view(file_of, ensures, verdict):
    path = file_of(f"fn f(v: Vec<Vec<u8>>) -> (r: Vec<Vec<u8>>) ensures {ensures} {{ v }}")
    assert spec.stress(path)[0].verdict == verdict


def test_a_file_as_people_save_it_gives_the_same_suite(programs, tmp_path):
    text = (programs / "lists.rs").read_text().replace("Weak", "Schwäche").replace("    ", "\t")
    (saved := tmp_path / "my lists.rs").write_bytes(("\ufeff" + text).replace("\n", "\r\n").encode())
    shown = cli(
        "stress", saved, "--function", "largest", "--suite", tmp_path / "a", "--", "--crate-type", "lib"
    )
    assert "my lists.rs:6: largest is weak" in shown.stdout
    assert "also accepted  best = 1" in shown.stdout
    cli("stress", programs / "lists.rs", "--function", "largest", "--suite", tmp_path / "b")
    first, second = (
        [json.loads(line).get("input") for line in (tmp_path / n).read_text().splitlines()] for n in "ab"
    )
    assert first == second


def test_bad_input_is_a_clear_error(programs, file_of):
    with pytest.raises(Refused, match="mismatched types"):
        spec.stress(file_of("fn f() -> (r: u8) ensures r == 1 { true }"))
    with pytest.raises(BadInput, match="no executable function called `smallest`; the file has largest"):
        spec.stress(programs / "lists.rs", "smallest")
    own = file_of("fn f() {}")
    assert "is an input of this command" in str(cli("stress", own, "--suite", own).exception)


def test_a_model_adds_seeds_specifications_and_attacks(programs, tmp_path):
    marker = tmp_path / "escaped"
    escape = {"flaw": "none", "body": f'{{ std::fs::write("{marker}", ""); 0 }}'}
    member = "values@.contains(best)"
    with ModelServer(
        reply({"inputs": ['{"values": [41, 42, 43]}', '{"values": [-1]}', "not JSON"]}),
        reply({"requirements": ["It is one of the values."]}),
        reply({"specifications": [{"clauses": [member]}, {"clauses": ["best == nonsense"]}]}),
        reply({"attacks": [escape]}),
        reply(
            {"attacks": [{"flaw": "any member", "body": "{ values[0] }"}, {"flaw": "typo", "body": "{ v }"}]}
        ),
    ) as server:
        (result,) = spec.stress(programs / "lists.rs", "largest", model=server.settings())
    _, decompose, candidates, attack, fallback = (request.text for request in server.requests)
    assert "It is one of the values." in candidates
    assert "values.len() ==> values[i] <= best" not in decompose + candidates
    assert member in attack and "nonsense" not in attack and member not in fallback
    assert [name for name in result.full.mutants if name.startswith("red team")] == ["red team: any member"]
    (seeded,) = [case for case in result.full.cases if case.input == ((41, 42, 43),)]
    assert ((41,), "red team: any member", f"candidate `{member}`") in seeded.unexpected
    assert not marker.exists()


def test_a_candidate_specifications_fault_is_not_the_functions(file_of):
    path = file_of("fn f(n: u8) -> (r: u8) ensures r == n { n }")
    answers = {"Specifications": reply({"specifications": [{"clauses": ["true"]}]})}
    with ModelServer(lambda request: answers.get(request.schema, reply("unreadable"))) as server:
        (result,) = spec.stress(path, model=server.settings())
    assert result.verdict == "tight"
    assert {a.accepted_by for case in result.full.cases for a in case.unexpected} == {"candidate `true`"}
