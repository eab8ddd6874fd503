"""The commands `explain` and `trim`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vcot_lift.cli.common import (
    JsonOption,
    TimeoutOption,
    VerusOption,
    guarded,
    print_json,
    progress,
    verus_args,
)
from vcot_lift.cli.lift import DiffOption, OutputOption, ProgramArgument, check_diff
from vcot_lift.errors import Refused

if TYPE_CHECKING:
    from vcot_lift.trimming.pipeline import Trim

FunctionsOption = Annotated[
    list[str] | None, typer.Option("--function", metavar="NAME", help="Only this function. May be repeated.")
]


def explain(
    context: typer.Context,
    file: ProgramArgument,
    function: FunctionsOption = None,
    line: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Only what is proved on this line, or rests on it.")
    ] = None,
    html: Annotated[Path | None, typer.Option(metavar="OUT", help="Write a page to browse instead.")] = None,
    verus: VerusOption = None,
    timeout: TimeoutOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say why each obligation holds, and which hints matter. Also what is vacuous or taken on trust."""
    from vcot_lift.explain.start import explain_program

    inputs = guarded(file, html)
    with progress("Explaining") as update:
        explanation = explain_program(
            file,
            functions=function or (),
            line=line,
            verus=verus,
            verus_args=verus_args(context),
            timeout=timeout,
            progress=update,
        )
    if html:
        from vcot_lift.explain.page import render_page

        inputs.write(html, render_page(explanation, str(file)))
    if as_json:
        print_json(explanation.as_record())
    else:
        from vcot_lift.explain import text

        typer.echo(text.overview(explanation) if html else text.render(explanation), color=text.in_colour())
    _warn(explanation.tool_warnings)
    if not explanation.verified:
        raise Refused(f"{file} does not verify")


def trim(
    context: typer.Context,
    file: ProgramArgument,
    output: OutputOption = None,
    diff: DiffOption = False,
    function: FunctionsOption = None,
    verus: VerusOption = None,
    timeout: TimeoutOption = None,
    as_json: JsonOption = False,
) -> None:
    """Remove the hints that the proof can spare. They are assertions, invariants, calls and reveals."""
    from vcot_lift.lifting import output as outputs
    from vcot_lift.trimming import start

    check_diff(diff, output, as_json)
    inputs = guarded(file, output=output)
    with progress("Trimming") as update:
        trimmed = start.trim(
            file,
            functions=function or (),
            verus=verus,
            verus_args=verus_args(context),
            timeout=timeout,
            progress=update,
        )
    if output:
        outputs.write_program(trimmed, output, inputs)
    if as_json:
        print_json(trimmed.as_record())
    elif not output:
        sys.stdout.buffer.write(outputs.printed(trimmed, diff))
    print(_describe(trimmed), file=sys.stderr)
    _warn(trimmed.tool_warnings)


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)


def _describe(trimmed: Trim) -> str:
    before, after = trimmed.before, trimmed.after
    removed = f"{len(trimmed.removed)} of {before.hints} hints removed"
    return (
        f"{trimmed.request.crate.root}: {removed}, verified by Verus\n"
        f"  lines: {before.lines:,} before, {after.lines:,} after\n"
        f"  solver cost: {before.cost:,} before, {after.cost:,} after"
    )
