"""Every failure that a user can cause or cure, with the exit code that reports it."""

import os


class VcotError(Exception):
    """The root of our errors. Its message is written for the user."""

    exit_code: int


class Refused(VcotError):
    """The answer is no: the program does not verify, or the gate refused an edit."""

    exit_code = 1


class BadInput(VcotError):
    """A file or an argument cannot be used."""

    exit_code = 2


class ToolFailure(VcotError):
    """Verus, Z3, a service or the disk is missing or failed."""

    exit_code = 3


def contained(bug: Exception) -> str:
    """What to tell a user whose work goes on past a bug of ours. Tests and benchmarks get the bug itself."""
    if os.environ.get("VCOT_LIFT_STRICT"):
        raise bug
    return f"internal error in vcot-lift ({type(bug).__name__}: {bug})"
