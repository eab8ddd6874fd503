import json
from pathlib import Path
from random import Random

import pytest

from vcot_lift import spec
from vcot_lift.errors import BadInput
from vcot_lift.spec.reduce import greedy_cover, reduced
from vcot_lift.spec.suite import Adversary, Case, Suite, read_case, read_records, write_suites
from vcot_lift.spec.target import SpecTarget, select
from vcot_lift.verus.syntax import Source

RELEASED = Path(__file__).parents[2] / "fixtures" / "released" / "spec"


def test_greedy_cover_takes_the_largest_gain_each_time():
    sets = [{1}, {1, 2, 3}, {3, 4}, {4, 5}, set()]
    assert greedy_cover(sets, lambda covered: covered) == [{1, 2, 3}, {4, 5}]


def test_reduction_keeps_every_kill_and_the_boundaries(target_of):
    random = Random(0)
    lists = {tuple(random.choices(range(1, 99), k=5)) for _ in range(300)}
    valid = [
        Case((v, 1), True, outcome=(0,), kills=frozenset(random.sample(range(30), 4))) for v in sorted(lists)
    ]
    valid[-1].kills |= {30}
    valid[-2].unexpected.append(Adversary((1,), "output mutation", "the postcondition"))
    invalid = [Case((v, 9), False, (1,)) for v in sorted(lists)[:99]] + [Case(((), -1), False, (0,))]
    suite = Suite(target_of("fn f(v: Vec<u8>, k: i8) -> u8 { 0 }"), valid + invalid, ["a mutant"] * 31)
    small = reduced(suite)
    assert small.killed == suite.killed
    assert len(small.cases) == 48
    assert {valid[-2], invalid[-1]} <= set(small.cases)


def test_a_tiny_suite_exceeds_its_budget_to_kill_every_mutant(target_of):
    cases = [Case((n,), True, outcome=(0,), kills=frozenset({n % 3})) for n in range(6)]
    assert reduced(Suite(target_of("fn f(n: u8) -> u8 { 0 }"), cases, ["a mutant"] * 3)).cases == cases[:3]


def test_a_suite_is_read_back_under_other_names(target_of, tmp_path):
    case = Case((1, 2), True, outcome=(3,), unexpected=[Adversary((4,), "a source", "a specification")])
    write_suites(tmp_path / "suite", [Suite(target_of("fn f(a: u8, b: u8) -> u8 { 0 }"), [case], [])])
    (record,) = read_records(tmp_path / "suite")["f"]
    assert vars(read_case(target_of("fn f(x: u8, y: u8) -> (r: u8) { 0 }"), record)) == vars(case)
    with pytest.raises(BadInput, match="does not fit the signature"):
        read_case(target_of("fn f(a: bool, b: u8) -> u8 { 0 }"), record)


@pytest.mark.parametrize(
    "text", ["fn main() {}", json.dumps({"format": "vcot-lift-spec-suite", "version": 2})]
)
def test_another_format_is_refused(tmp_path, text):
    (tmp_path / "suite").write_text(text)
    with pytest.raises(BadInput, match="not a suite"):
        read_records(tmp_path / "suite")


def test_a_released_suite_opens_whole():
    source = Source((RELEASED / "program.rs").read_text())
    target = SpecTarget(source, select(source, "close")[0])
    _, about, *written = map(json.loads, (RELEASED / "suite.jsonl").read_text().splitlines())
    cases = [read_case(target, record) for record in read_records(RELEASED / "suite.jsonl")["close"]]
    assert json.loads(json.dumps(list(Suite(target, cases, about["mutants"]).records()))) == [about, *written]
    assert {key for record in written for key in record} >= {"output", "failure", "violates"}


def test_a_released_suite_scores_its_program(verus):
    (score,) = spec.score(RELEASED / "suite.jsonl", RELEASED / "program.rs")
    assert [name for name, tally in score.tests.items() if tally.failed] == ["unexpected_outputs_rejected"]


def test_a_suite_without_cases_passes_nothing(tmp_path):
    write_suites(tmp_path / "suite", [])
    with pytest.raises(BadInput, match="has no cases"):
        spec.score(tmp_path / "suite", RELEASED / "program.rs")
