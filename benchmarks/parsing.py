"""Time proof text to DAG against a Lark grammar with one token per atom, and on a much longer proof.

    python benchmarks/parsing.py

The proofs are the packaged Z3's refutations of the pigeonhole principle.
"""

import resource
import time
from collections.abc import Callable
from itertools import combinations

from lark import Lark

from vcot_lift.proof.graph import dependency_graph
from vcot_lift.proof.parse import parse_proof
from vcot_lift.smt import sexp
from vcot_lift.smt.solver import Solver
from vcot_lift.verus.toolchain import find_z3

PLAIN = Lark(
    r"""
    start: _item*
    _item: ATOM | list
    list: "(" _item* ")"
    ATOM: /[^\s()]+/
    %ignore /\s+/
    """,
    parser="lalr",
)


def pigeonhole_proof(holes: int) -> str:
    pigeons = [[f"p{pigeon}_{hole}" for hole in range(holes)] for pigeon in range(holes + 1)]
    commands = [f"(declare-const {name} Bool)" for row in pigeons for name in row]
    commands += [f"(assert (or {' '.join(row)}))" for row in pigeons]
    columns = zip(*pigeons, strict=True)
    commands += [f"(assert (not (and {a} {b})))" for column in columns for a, b in combinations(column, 2)]
    with Solver(find_z3(None), time.monotonic() + 600) as solver:
        solver.state(["(set-option :produce-proofs true)", *commands])
        solver.check_sat()
        return solver.ask("(get-proof)")


def seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def main() -> None:
    sexp.prepare()
    for holes in (7, 8):
        text = pigeonhole_proof(holes)
        ours = seconds(lambda text=text: dependency_graph(parse_proof(text)))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        against = (
            f"{seconds(lambda text=text: PLAIN.parse(text)) / ours:.1f} times the plain grammar"
            if holes == 7
            else ""
        )
        print(f"{len(text) / 1e6:6.1f} MB: {len(text) / 1e6 / ours:4.1f} MB/s, peak {peak:.0f} MB  {against}")


if __name__ == "__main__":
    main()
