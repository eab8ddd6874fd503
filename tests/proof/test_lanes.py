import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from faults import all_end, eventually, hanging_program

import vcot_lift
from vcot_lift.argue.chains import build_chains
from vcot_lift.vc.program import Program
from vcot_lift.solve.prover import Prover
from vcot_lift.smt.terms import Term
from vcot_lift.verus.capture import load_capture
from vcot_lift.verus.run import Crate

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


def test_an_interrupt_ends_a_lane_that_waits_for_z3(tmp_path):
    z3, pids = hanging_program(tmp_path / "z3")
    program = Program(load_capture(Crate(FIXTURES / "clamp.rs")), FIXTURES)
    first = next(program.queries()).span

    def interrupt_at_the_second(query):
        if query.span != first and eventually(pids.exists):
            raise KeyboardInterrupt
        return True

    with pytest.raises(KeyboardInterrupt), Prover(z3, time.monotonic() + 3600) as prover:
        build_chains(program, prover, wanted=interrupt_at_the_second)
    assert all_end(pids)
