"""Time proof text to DAG against a Lark grammar with one token per atom, and on a proof ten times as long.

    python benchmarks/parsing.py

The proofs are Z3's refutations of the pigeonhole principle. The short one is about as long as the longest
that we have seen from a Verus program, 3.4 MB.
"""

import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations
from multiprocessing import get_context

from lark import Lark
from timing import timed

from vcot_lift.smt import sexp
from vcot_lift.solve.dag import dependency_graph
from vcot_lift.solve.proof import parse_proof
from vcot_lift.solve.session import Solver
from vcot_lift.toolchain.find import find_z3

HOLES = 7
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


def pigeonholes(loft: int) -> list[str]:
    """If `full` holds of this loft, each pigeon has a hole to itself, though there is one too few."""
    pigeons = [[f"p{loft}_{pigeon}_{hole}" for hole in range(HOLES)] for pigeon in range(HOLES + 1)]
    commands = [f"(declare-const {name} Bool)" for row in [*pigeons, [f"full{loft}"]] for name in row]
    commands += [f"(assert (or (not full{loft}) {' '.join(row)}))" for row in pigeons]
    columns = zip(*pigeons, strict=True)
    return commands + [
        f"(assert (not (and {a} {b})))" for column in columns for a, b in combinations(column, 2)
    ]


def proof_text(lofts: int) -> str:
    """That none of the lofts is full."""
    commands = [command for loft in range(lofts) for command in pigeonholes(loft)]
    commands.append(f"(assert (or {' '.join(f'full{loft}' for loft in range(lofts))}))")
    with (
        Solver(find_z3(None), time.monotonic() + 600) as solver,
        solver.session(commands, "proofs") as session,
    ):
        session.check()
        return session.proof()


def ours(text: str) -> object:
    return dependency_graph(parse_proof(text))


def plain(text: str) -> object:
    return PLAIN.parse(text)


def cost(read: Callable[[str], object], text: str) -> tuple[float, float]:
    """Seconds, and the peak memory of this process in MB."""
    sexp.prepare()
    return timed(lambda: read(text))[1], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        short, long = fresh.map(proof_text, (1, 10))
        (slow, _), *costs = fresh.map(cost, (plain, ours, ours), (short, short, long))
    for text, (seconds, peak) in zip((short, long), costs, strict=True):
        print(
            f"a proof of {len(text) / 1e6:.1f} MB: {len(text) / 1e6 / seconds:.1f} MB/s, peak {peak:.0f} MB"
        )
    print(f"on the short one, {slow / costs[0][0]:.1f} times as fast as the plain grammar")


if __name__ == "__main__":
    main()
