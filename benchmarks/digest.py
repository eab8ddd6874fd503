"""Measure the transformer's digest against Z3's raw proofs, on a folder of verified programs.

    python benchmarks/digest.py FOLDER

Each program's row goes to standard error as it is known, and the totals to standard output.
"""

import argparse
import json
import re
import sys
import time
from collections import Counter
from pathlib import Path

from vcot_lift.argue.chains import build_chains
from vcot_lift.coverage.completeness import fact_ids
from vcot_lift.refine.digest import digest
from vcot_lift.render.writer import fact_text
from vcot_lift.solve.session import Solver
from vcot_lift.toolchain.capture import Capture, recording
from vcot_lift.toolchain.find import find_z3, require_verus
from vcot_lift.toolchain.run import Crate
from vcot_lift.vc.program import Program

SECONDS = 300


def raw_proof(query, solver):
    """What the paper's tool would read: Z3's proof of the query as Verus asked it."""
    with solver.session(
        [command.text for command in query.log.commands[: query.background]], "proofs"
    ) as session:
        return session.proof() if session.check((), tuple(query.preamble), query.rlimit).proved else ""


def measure(path, verus):
    crate, z3 = Crate(path), find_z3(verus)
    with recording(verus, crate, SECONDS) as collect:
        run = collect()
    run.require_verified(path)
    program = Program(Capture.of(crate, run), crate.folder)
    with Solver(z3, time.monotonic() + SECONDS) as solver:
        by_function = build_chains(map(program.function, program.queries), solver)
        proofs = [raw_proof(query, solver) for query in program.logs.queries]
    text, chains = (
        digest(by_function, fact_ids(by_function)),
        [c for own in by_function.values() for c in own],
    )
    return Counter(
        programs=1,
        queries_without_proof=proofs.count(""),
        obligations_without_proof=sum(chain.derivation is None for chain in chains),
        raw_bytes=sum(len(proof.encode()) for proof in proofs),
        digest_bytes=len(text.encode()),
        essential_facts=sum(chain.leap_before or 0 for chain in chains),
        facts_in_digest=len(re.findall(r"^ {4}[* ]\[\d+\] ", text, re.MULTILINE)),
        facts_in_verus_syntax=sum(
            fact_text(chain, fact) is not None for chain in chains for fact in chain.facts
        ),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    verus, total = require_verus(None), Counter()
    for path in sorted(parser.parse_args().folder.rglob("*.rs")):
        row = measure(path, verus)
        print(path.name, json.dumps(row), file=sys.stderr, flush=True)
        total.update(row)
    print(json.dumps({**total, "digest_percent": round(100 * total["digest_bytes"] / total["raw_bytes"], 2)}))


if __name__ == "__main__":
    main()
