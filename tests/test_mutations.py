"""Our readers, given real input with a few seeded changes, give a result or `BadInput` and nothing else."""

import random
import re
from functools import cache
from pathlib import Path

import pytest

from vcot_lift.encoding.log import Log
from vcot_lift.encoding.lowering import statements
from vcot_lift.encoding.sst import Sst
from vcot_lift.errors import BadInput
from vcot_lift.solve import dag as graph
from vcot_lift.solve.derivation import Derivation
from vcot_lift.solve.proof import parse_proof
from vcot_lift.toolchain.capture import load_capture
from vcot_lift.toolchain.run import Crate
from vcot_lift.verus.syntax import Source, walk

FIXTURES = Path(__file__).parents[1] / "fixtures"
MUTANTS = 500


def mutate(text, rng):
    """Drop, repeat or replace a token, or drop, empty, unwrap or wrap a bracketed group."""
    tokens = re.findall(r"\s*(?:[\w%!$@?.]+|\S)", text)
    start = end = rng.randrange(len(tokens))
    depth = 0
    for end in range(start, len(tokens)):
        depth += (tokens[end][-1] in "([{") - (tokens[end][-1] in ")]}")
        if depth <= 0:
            break
    part = tokens[start : end + 1]
    changes = [[], part * 2, [rng.choice(tokens)], [part[0], part[-1]], part[1:-1], ["(", *part, ")"]]
    tokens[start : end + 1] = rng.choice(changes)
    return "".join(tokens)


def texts(pattern):
    return [path.read_text(encoding="utf-8") for path in sorted(FIXTURES.glob(pattern))]


@cache
def logs():
    return load_capture(Crate(FIXTURES / "commands.rs")).logs


def log_parts():
    return re.findall(r"^\((?:push\).*?\(pop|declare-datatypes.*?^)\)", logs()["root.smt2"], re.S | re.M)


def sst_items():
    items = [item.strip() for item in logs()["root-sst.vir"].split("\n\n")]
    return [item for item in items if "commands.rs" in item]


def read_source(text):
    source = Source(text)
    return [list(walk(function.body)) for function in source.functions if function.body]


def read_log(text):
    log = Log("root.smt2", text)
    return log.constructors, [(statements(query), query.given, query.constants) for query in log.queries]


def read_sst(text):
    sst, span = Sst(text), "".join(text.split('"')[1:2])
    paths = re.findall(r"[pP]ath ([^\s)]+)", text)[:1]
    return [(sst.declaration(path), sst.datatype(path), sst.check(path, span)) for path in paths]


def read_proof(text):
    proof = parse_proof(text)
    return "".join(graph.to_json(proof)), Derivation.read(text).leap


@pytest.mark.parametrize(
    ("read", "samples"),
    [
        (read_source, lambda: texts("*.rs")),
        (read_log, log_parts),
        (read_sst, sst_items),
        (read_proof, lambda: texts("proofs/*.proof")),
    ],
    ids=["Rust", "SMT log", "SST log", "proof"],
)
def test_a_mutant_is_read_or_refused(read, samples):
    rng, originals, refused = random.Random(0), samples(), 0
    for _ in range(MUTANTS):
        try:
            read(mutate(rng.choice(originals), rng))
        except BadInput:
            refused += 1
    assert 0 < refused < MUTANTS
