import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from captured import program_of
from faults import all_end, eventually, hanging_program

import vcot_lift
from vcot_lift.argue.chains import build_chains
from vcot_lift.argue.compose import Composer
from vcot_lift.smt.terms import Term
from vcot_lift.solve.session import Solver

FIXTURES = Path(__file__).parents[2] / "fixtures"


@pytest.fixture
def restless_threads():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(before)


def test_threads_that_make_equal_terms_get_the_same(restless_threads):
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(lambda _: [Term(f"x{n}") for n in range(20_000)], range(4))
    assert others == [first] * 3


@pytest.mark.parametrize("slow", ["first", "second"])
def test_a_lemma_is_shared_alike_whichever_function_is_ahead(slow, verus, tmp_path):
    start, function = (FIXTURES / "prefix.rs").read_text().split("verus! {")
    function = function.partition("} // verus!")[0]
    twice = "".join(function.replace("fn take(", f"fn {name}(") for name in ("first", "second"))
    (path := tmp_path / "twice.rs").write_text(f"{start}verus! {{{twice}}}")
    lifted = vcot_lift.lift(path, progress=lambda message: time.sleep(0.5 * message.endswith(slow)))
    assert lifted.text == vcot_lift.lift(path).text
    assert (lifted.text.count("proof fn lemma_subrange_push"), lifted.text.count("lemma_subrange_push(")) == (
        1,
        3,
    )


@pytest.mark.parametrize(("name", "function"), [("search.rs", "still_contains"), ("sets.rs", "move_one")])
def test_a_function_gets_the_same_result_whatever_else_is_asked(name, function, no_verus):
    whole, alone = (vcot_lift.lift(FIXTURES / name, functions=chosen).report for chosen in ((), [function]))

    def essence(report):
        own = [o for o in report.obligations if o.function.endswith(function)]
        return [(o.inferences, [(fact.text, fact.nodes, fact.status) for fact in o.facts]) for o in own]

    assert essence(alone) == essence(whole)
    assert 0 < len(alone.obligations) < len(whole.obligations)


def test_an_interrupt_ends_a_thread_that_waits_for_z3(tmp_path):
    z3, pids = hanging_program(tmp_path / "z3")
    program = program_of("clamp.rs")

    def interrupted():
        yield from map(program.function, program.queries)
        assert eventually(pids.exists)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), Solver(z3, time.monotonic() + 3600) as solver:
        build_chains(interrupted(), solver)
    assert all_end(pids)


def test_a_bug_of_ours_costs_a_user_one_obligation_and_says_so(no_verus, monkeypatch):
    monkeypatch.setattr(Composer, "_is_spelled_out", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        vcot_lift.lift(FIXTURES / "breaking.rs")
    monkeypatch.delenv("VCOT_LIFT_STRICT")
    (warning,) = vcot_lift.lift(FIXTURES / "breaking.rs").report.warnings
    assert warning.startswith(
        "internal error in vcot-lift (ZeroDivisionError: division by zero); this affects `"
    )
