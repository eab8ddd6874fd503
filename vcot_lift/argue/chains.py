"""Give every obligation of some functions its chain. Each query is argued alone, so any may run at once."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from vcot_lift.argue.detail import Detail
from vcot_lift.argue.facts import LIFTED
from vcot_lift.argue.query import Chain, argue_query
from vcot_lift.argue.routine import ROUTINE
from vcot_lift.solve.session import Solver
from vcot_lift.vc.program import FunctionVc, QueryVc

Chains = dict[FunctionVc, list[Chain]]

_MOST_THREADS = 8  # Python's share of the work runs on one core, so more would only wait


def build_chains(
    functions: Iterable[FunctionVc],
    solver: Solver,
    detail: Detail = Detail.STEPS,
    progress: Callable[[str], None] = lambda _: None,
    *,
    opaque_only: bool = False,
    lengths: bool = False,
) -> Chains:
    """With `opaque_only`, a small leap gets its facts but no steps.

    With `lengths`, the routine ones that a lift leaves out still count as unstated.
    """

    def argue(function: FunctionVc, vc: QueryVc) -> list[Chain]:
        progress(f"Reading the proof of {function.name}")
        chains = argue_query(function, vc, solver, detail, opaque_only or detail is Detail.OUTLINE)
        return list(map(_with_lengths, chains)) if lengths else chains

    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        try:
            started = {f: [pool.submit(argue, f, vc) for vc in f.queries] for f in functions}
            chains = {f: [chain for query in own for chain in query.result()] for f, own in started.items()}
        except BaseException:
            solver.cancel()
            pool.shutdown(cancel_futures=True)
            raise
    every = [chain for own in chains.values() for chain in own]
    crash = next((chain.crash for chain in every if chain.crash), None)
    if crash and not any(chain.derivation for chain in every):
        raise crash
    return chains


def _with_lengths(chain: Chain) -> Chain:
    return replace(chain, facts={f: LIFTED if fate is ROUTINE else fate for f, fate in chain.facts.items()})
