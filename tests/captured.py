"""The fixtures as Verus logged them, for tests of single passes that need no Verus."""

import time
from pathlib import Path

from vcot_lift.argue.chains import build_chains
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
