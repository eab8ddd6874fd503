"""The command `check`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vcot_lift.cli.common import JsonOption, TimeoutOption, VerusOption, print_json, progress, verus_args
from vcot_lift.errors import Refused

if TYPE_CHECKING:
    from vcot_lift.coverage.check import Checked


def check(
    context: typer.Context,
    original: Annotated[Path, typer.Argument(metavar="ORIGINAL", help="A Verus file.")],
    candidate: Annotated[Path, typer.Argument(metavar="CANDIDATE", help="The same file with more proof.")],
    crate: Annotated[
        Path | None, typer.Option(metavar="ROOT", help="The crate root or package, if ORIGINAL is a module.")
    ] = None,
    verus: VerusOption = None,
    timeout: TimeoutOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check that only proof was added, and how complete it is. Exits 0 if the gate passes."""
    from vcot_lift.coverage import check as coverage

    with progress(f"Checking {candidate}"):
        checked = coverage.check(
            original, candidate, crate=crate, verus=verus, verus_args=verus_args(context), timeout=timeout
        )
    if as_json:
        print_json(asdict(checked))
    if checked.refusal:
        raise Refused(f"the gate refused {checked.refusal}")
    if not as_json:
        print(f"{candidate}: the gate passed", *describe_completeness(checked), sep="\n")


def describe_completeness(checked: Checked) -> Iterator[str]:
    if not checked.verdicts:
        yield "  no verdicts: the original does not verify, so it has no proof to compare with"
        return
    for verdict in checked.verdicts:
        state, total = "complete" if verdict.complete else "incomplete", len(verdict.facts)
        covered = total - len(verdict.uncovered)
        yield f"  {verdict.category:<16} {state:<11} {covered} of {total} facts covered"
    yield f"  opaque obligations: {checked.opaque_before} before, {checked.opaque_after} after"
    if checked.unread:
        yield f"  obligations left out, since Z3 gave no proof of them: {checked.unread}"
    if checked.uncovered:
        yield "not covered:"
        yield from (f"  {remark}" for remark in checked.uncovered.values())
