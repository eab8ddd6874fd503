import json
from pathlib import Path

import pytest
from captured import chains_of
from program import cli

from vcot_lift import read_proof_file
from vcot_lift.smt.terms import FALSE, show
from vcot_lift.solve.dag import statistics
from vcot_lift.solve.proof import parse_proof

PROOFS = Path(__file__).parents[2] / "fixtures/proofs"


@pytest.mark.parametrize("name", ["z3-4.12.5.proof", "z3-4.16.proof", "z3-5.proof", "doubling.smt2"])
def test_each_z3_refutes_the_problem_by_two_instances(name, no_verus):
    proof = read_proof_file(PROOFS / name)
    instances = {show(step.indices[0]) for step in proof if step.rule == "quant-inst"}
    assert instances == {"a", "(f a)"}
    assert proof[-1].conclusion is FALSE
    assert statistics(proof).unknown_rules == []


def test_a_proof_100000_lets_deep():
    depth = 100_000
    lets = "".join(
        f"(let ((?x{n + 1} (f ?x{n})))\n(let ((@x{n + 1} (mp @x{n} ?x{n + 1})))\n" for n in range(depth)
    )
    proof = parse_proof(f"((proof (let ((@x0 (asserted p))) {lets} @x{depth} {')' * (2 * depth + 3)}")
    assert statistics(proof).depth == len(proof) == depth + 1
    assert show(proof[-1].conclusion) == "(f " * depth + "?x0" + ")" * depth


def test_a_shared_premise_is_one_node_and_an_unknown_rule_is_reported(tmp_path):
    (path := tmp_path / "p.txt").write_text("unsat\n((proof (let ((@a (asserted p))) (novel @a @a false))))")
    result = cli("proof", path, "--json", "--dag", tmp_path / "dag.json")
    assert json.loads(result.stdout)["unknown_rules"] == ["novel"]
    nodes = json.loads((tmp_path / "dag.json").read_text())["nodes"]
    assert [(node["rule"], node["premises"]) for node in nodes] == [("asserted", []), ("novel", [0, 0])]
    cli("proof", path, "--dag", tmp_path / "dag.dot", check=True)
    assert "0 -> 1;" in (tmp_path / "dag.dot").read_text()


def test_a_script_with_a_bom_and_crlf(tmp_path, no_verus):
    text = (PROOFS / "doubling.smt2").read_text()
    (path := tmp_path / "a b.smt2").write_bytes(("\ufeff" + text.replace("\n", "\r\n")).encode())
    assert statistics(read_proof_file(path)) == statistics(read_proof_file(PROOFS / "doubling.smt2"))


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("(declare-const p Bool) (assert p) (check-sat)", 1, "Z3 says sat"),
        ("(assert (p", 2, "ends inside a list"),
        ("(assert p)", 2, "unknown constant p"),
        ("hello", 2, "neither a Z3 proof"),
    ],
)
def test_a_file_with_no_refutation(tmp_path, no_verus, text, code, words):
    (path := tmp_path / "a.smt2").write_text(text)
    result = cli("proof", path)
    assert (result.returncode, result.stderr.count("\n")) == (code, 1)
    assert words in result.stderr


@pytest.mark.parametrize("name", ["sorted.rs", "search.rs", "sets.rs"])
def test_the_quick_count_of_a_leap_agrees_with_the_whole_proof(name, no_verus):
    derivations = [chain.derivation for chain in chains_of(name)]
    assert any(derivation.leap > 1 for derivation in derivations)
    assert [derivation.leap for derivation in derivations] == [len(d.counted) for d in derivations]
