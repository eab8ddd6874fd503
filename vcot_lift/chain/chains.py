"""Give every obligation of a program its chain. One that goes wrong costs only its own steps."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial

from vcot_lift.chain.detail import Detail
from vcot_lift.chain.lifter import Chain, Lifter
from vcot_lift.chain.steps import Call
from vcot_lift.decompile.program import Program
from vcot_lift.errors import ToolFailure
from vcot_lift.proof.derivation import OPAQUE_ABOVE, Derivation
from vcot_lift.proof.lanes import Lanes
from vcot_lift.proof.prover import Prover
from vcot_lift.smt.context import Context
from vcot_lift.smt.log import Log, Query
from vcot_lift.smt.obligations import Obligation, statements
from vcot_lift.smt.solver import Crashed, OutOfTime

OUT_OF_TIME = "the time ran out"
_CRASHES_ALLOWED = 3


def build_chains(
    program: Program,
    prover: Prover,
    detail: Detail = Detail.STEPS,
    wanted: Callable[[Query], bool] = lambda _: True,
    progress: Callable[[str], None] = lambda _: None,
    *,
    opaque_only: bool = False,
) -> list[Chain]:
    """With `opaque_only`, a small leap gets its facts but no steps."""
    crashes: list[Crashed] = []
    started: list[Future[list[Chain]]] = []
    lemmas: dict[Log, list[Call]] = {}

    def lift_query(query: Query, position: int, prover: Prover) -> list[Chain]:
        def earlier_lemmas() -> list[Call]:
            """Waiting for them keeps the result the same whichever lane is ahead."""
            for earlier in started[:position]:
                earlier.result()
            return lemmas.setdefault(query.log, [])

        progress(f"Reading the proof of {query.function}")
        found = statements(query)
        lifter = Lifter(program, query, found, prover, detail, earlier_lemmas, opaque_only)
        chains = [Chain(obligation, lifter) for obligation in found if isinstance(obligation, Obligation)]
        for chain in chains:
            with _contained(chain, prover, crashes):
                _lift(chain, lifter, prover, detail)
        return chains

    with Lanes(prover) as lanes:
        for position, query in enumerate(filter(wanted, program.queries())):
            started.append(lanes.submit(query, partial(lift_query, query, position)))
        chains = [chain for lifted in started for chain in lifted.result()]
    if crashes and not any(chain.derivation for chain in chains):
        raise crashes[0]
    return chains


def _lift(chain: Chain, lifter: Lifter, prover: Prover, detail: Detail) -> None:
    query = chain.obligation.query
    if query.log.prover == "bitvector":  # decided by bit-blasting, with no quantifier to instantiate
        chain.derivation, chain.leap_after, chain.leaf = Derivation(), 0, "bit_vector"
        return
    chain.leaf = "nonlinear_arith" if query.log.prover == "nonlinear" else ""
    prover.prepare(query)
    chain.derivation = prover.derive(
        Context.of(chain.obligation), chain.obligation.goal, always_proof=detail is Detail.FULL
    )
    if (chain.leap_before or 0) > OPAQUE_ABOVE and lifter.has_hints(chain.obligation):
        chain.derivation = prover.shortest(Context.of(chain.obligation), chain.obligation.goal)
    chain.leap_after = chain.leap_before
    if chain.derivation is None:
        chain.skipped = "Z3 gave no proof of it alone within its budget"
    else:
        lifter.lift(chain)


@contextmanager
def _contained(chain: Chain, prover: Prover, crashes: list[Crashed]) -> Iterator[None]:
    try:
        yield
    except OutOfTime:
        chain.skipped = OUT_OF_TIME
    except Crashed as crash:
        crashes.append(crash)
        if len(crashes) > _CRASHES_ALLOWED:
            raise
        prover.restart()
        chain.skipped = str(crash)
    except ToolFailure:
        raise
    except Exception as error:  # Verus's encoding is wider than what we have seen of it
        chain.skipped = f"not understood ({type(error).__name__}: {error})"
