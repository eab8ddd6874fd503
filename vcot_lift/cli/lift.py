"""The commands `lift` and `capture`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vcot_lift.chain.detail import Detail
from vcot_lift.cli.common import JsonOption, TimeoutOption, VerusOption, print_json, progress, verus_args
from vcot_lift.errors import BadInput

if TYPE_CHECKING:
    from vcot_lift.stages.pipeline import Lift
    from vcot_lift.stages.report import Summary

ProgramArgument = Annotated[
    Path,
    typer.Argument(
        metavar="FILE", help="A Verus file, a crate root, or a Cargo package.", show_default=False
    ),
]


def lift(
    context: typer.Context,
    file: ProgramArgument,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="OUT", help="Write to this file, or a tree to this folder."),
    ] = None,
    diff: Annotated[bool, typer.Option("--diff", help="Print a patch that `git apply` takes.")] = False,
    report: Annotated[Path | None, typer.Option(metavar="JSON", help="Write the full report here.")] = None,
    detail: Annotated[Detail, typer.Option(help="How much to write out.")] = Detail.STEPS,
    function: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Lift only this function. May be repeated.")
    ] = None,
    module: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Lift only this module. May be repeated.")
    ] = None,
    verus: VerusOption = None,
    timeout: TimeoutOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write out the reasoning that Z3 does silently, as Verus steps that Verus accepts."""
    from vcot_lift.stages import output as outputs
    from vcot_lift.stages import start

    if diff and (output or as_json):
        raise BadInput("--diff prints a patch, so it goes with neither --output nor --json")
    outputs.check_destinations(file, output, report)
    with progress("Lifting") as update:
        lifted = start.lift(
            file,
            detail=detail,
            functions=function or (),
            modules=module or (),
            verus=verus,
            verus_args=verus_args(context),
            timeout=timeout,
            progress=update,
        )
    if report:
        outputs.write_report(lifted, report)
    if output:
        outputs.write_program(lifted, output)
    if as_json:
        print_json(outputs.as_record(lifted))
    elif not output:
        sys.stdout.buffer.write(
            (outputs.patch(lifted) if diff or outputs.spans_files(lifted) else lifted.text).encode()
        )
    print(_describe(lifted), file=sys.stderr)


def _describe(lifted: Lift) -> str:
    summary: Summary = lifted.summary
    assurance = "verified by Verus" if summary.status == "verified" else "solver-checked only (no Verus here)"
    facts = ", ".join(f"{count} {status}" for status, count in summary.facts.items() if count) or "none"
    lines = [
        f"{lifted.request.crate.root}: {summary.steps} steps added, {assurance}",
        f"  obligations: {summary.obligations}",
        f"  opaque: {summary.opaque_before} before, {summary.opaque_after} after",
        f"  essential facts: {facts}",
    ]
    if summary.skipped:
        lines.append(f"  obligations skipped: {summary.skipped} (--report says why)")
    return "\n".join(lines)


def capture(
    context: typer.Context,
    file: ProgramArgument,
    verus: VerusOption = None,
    timeout: TimeoutOption = None,
    as_json: JsonOption = False,
) -> None:
    """Store what Verus tells Z3 beside a program, so that it can be lifted where Verus is absent."""
    from vcot_lift.stages import start

    with progress(f"Verifying {file}"):
        stored = start.capture(file, verus=verus, verus_args=verus_args(context), timeout=timeout)
    if as_json:
        print_json({"capture": str(stored)})
    else:
        print(stored)
