"""Get a proof from a file that holds one, or that holds a problem for Z3 to refute."""

import time
from os import PathLike
from pathlib import Path

from vcot_lift.errors import BadInput, Refused
from vcot_lift.files import read_text
from vcot_lift.smt import sexp
from vcot_lift.smt.script import first_problem
from vcot_lift.solve.process import Rejected
from vcot_lift.solve.proof import Proof, find_proof, parse_proof, read_proof
from vcot_lift.solve.session import Result, Solver
from vcot_lift.toolchain.find import find_verus, find_z3

_DEFAULT_SECONDS = 240


def read_proof_file(
    path: str | PathLike[str], *, z3: Path | None = None, timeout: float | None = None
) -> Proof:
    """The proof in a file of Z3's output, or Z3's proof of a script's first `check-sat`.

    Raises `Refused` if the script is satisfiable or Z3 cannot decide it.
    """
    text = read_text(Path(path)).removeprefix("\ufeff")
    try:
        items = sexp.parse(text)
        if (root := find_proof(items)) is not None:
            return read_proof(root)
        problem = first_problem(items)
        if not any(sexp.head(command) == "assert" for command in problem):
            raise BadInput("it holds neither a Z3 proof nor an SMT-LIB assertion")
        deadline = time.monotonic() + (timeout or _DEFAULT_SECONDS)
        with (
            Solver(z3 or find_z3(find_verus()), deadline) as solver,
            solver.session(problem, "proofs") as session,
        ):
            if (result := session.check().result) is not Result.PROVED:
                said = "sat" if result is Result.REFUTED else "unknown"
                raise Refused(f"{path} has no refutation: Z3 says {said}")
            return parse_proof(session.proof())
    except (BadInput, Rejected) as error:
        raise BadInput(f"cannot read {path}: {error}") from None
