"""The fixtures as Verus logged them, for tests of single passes that need no Verus."""

import time
from contextlib import contextmanager
from pathlib import Path

from vcot_lift.argue.chains import build_chains
from vcot_lift.argue.knowledge import Knowledge
from vcot_lift.argue.steps import Cases
from vcot_lift.render.writer import _Writer
from vcot_lift.smt.terms import show
from vcot_lift.solve.prover import Prover
from vcot_lift.solve.session import Solver
from vcot_lift.toolchain.capture import load_capture
from vcot_lift.toolchain.find import find_z3
from vcot_lift.toolchain.run import Crate
from vcot_lift.vc.program import Program

FIXTURES = Path(__file__).parents[1] / "fixtures"


def program_of(name):
    return Program(load_capture(Crate(FIXTURES / name)), (FIXTURES / name).parent)


def solver():
    return Solver(find_z3(None), time.monotonic() + 600)


def chains_of(name, **options):
    program = program_of(name)
    with solver() as z3:
        chains = build_chains(map(program.function, program.queries), z3, **options)
    return [chain for own in chains.values() for chain in own]


def obligation_at(name, line, message=""):
    """The query and the first obligation that is reported at a line with such a message."""
    program = program_of(name)
    return next(
        (vc, obligation)
        for function in map(program.function, program.queries)
        for vc in function.queries
        for obligation in vc.obligations
        if vc.locate(obligation).line == line and message in obligation.message
    )


@contextmanager
def knowledge_of(vc):
    with solver() as z3, Prover(z3, vc.query) as prover:
        yield Knowledge(vc, prover)


def printer_at(point):
    return _Writer(point.body).printer(point)


def outline(steps):
    """Steps as plain data: an assertion is its claim, and a split is its condition and its two cases."""
    return [
        (show(step.claim), outline(step.body), outline(step.otherwise))
        if isinstance(step, Cases)
        else show(step.claim)
        for step in steps
    ]
