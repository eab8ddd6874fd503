"""The commands `lift`, `demo` and `capture`."""

from __future__ import annotations

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vcot_lift.argue.detail import Detail
from vcot_lift.cli.common import (
    BaseUrlOption,
    BudgetOption,
    CacheOption,
    JsonOption,
    MaxTokensOption,
    RoundsOption,
    TimeoutOption,
    VerusOption,
    guarded,
    model_settings,
    print_json,
    progress,
    verus_args,
)
from vcot_lift.errors import BadInput, ToolFailure
from vcot_lift.model.settings import MAX_TOKENS, ROUNDS

if TYPE_CHECKING:
    from vcot_lift.lifting.pipeline import Lift
    from vcot_lift.lifting.records import Summary

ProgramArgument = Annotated[
    Path,
    typer.Argument(
        metavar="FILE", help="A Verus file, a crate root, or a Cargo package.", show_default=False
    ),
]
OutputOption = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="OUT", help="Write to this file, or a tree to this folder."),
]
DiffOption = Annotated[bool, typer.Option("--diff", help="Print a patch that `git apply` takes.")]


def check_diff(diff: bool, output: Path | None, as_json: bool) -> None:
    if diff and (output or as_json):
        raise BadInput("--diff prints a patch, so it goes with neither --output nor --json")


def lift(
    context: typer.Context,
    file: ProgramArgument,
    output: OutputOption = None,
    diff: DiffOption = False,
    report: Annotated[Path | None, typer.Option(metavar="JSON", help="Write the full report here.")] = None,
    detail: Annotated[Detail, typer.Option(help="How much to write out.")] = Detail.STEPS,
    function: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Lift only this function. May be repeated.")
    ] = None,
    module: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Lift only this module. May be repeated.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="ID", help="Let this model better the lift. It is sent the program.")
    ] = None,
    base_url: BaseUrlOption = None,
    budget: BudgetOption = None,
    max_tokens: MaxTokensOption = MAX_TOKENS,
    rounds: RoundsOption = ROUNDS,
    transcript: Annotated[
        Path | None, typer.Option(metavar="JSONL", help="Add each question and reply to this file.")
    ] = None,
    cache: CacheOption = True,
    verus: VerusOption = None,
    timeout: TimeoutOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write out Z3's reasoning as steps that Verus accepts."""
    from vcot_lift import api
    from vcot_lift.lifting import output as outputs

    check_diff(diff, output, as_json)
    inputs = guarded(file, report, transcript, output=output)
    settings = model_settings(model, base_url, budget, max_tokens, cache)
    if transcript:
        if settings is None:
            raise BadInput("--transcript needs the id of a model")
        settings = replace(settings, transcript=transcript)
    with progress("Lifting") as update:
        lifted = api.lift(
            file,
            detail=detail,
            functions=function or (),
            modules=module or (),
            verus=verus,
            verus_args=verus_args(context),
            timeout=timeout,
            progress=update,
            model=settings,
            rounds=rounds,
            remeasure=bool(report or as_json),
            cache=cache,
        )
    if report:
        outputs.write_report(lifted, report, inputs)
    if output:
        outputs.write_program(lifted, output, inputs)
    if as_json:
        print_json(outputs.as_record(lifted))
    elif not output:
        sys.stdout.buffer.write(outputs.printed(lifted, diff))
    print(_describe(lifted), file=sys.stderr)
    if lifted.failure:
        raise ToolFailure(f"{lifted.failure}\nThe lift that was written is the best made until then.")


def demo(verus: VerusOption = None, as_json: JsonOption = False) -> None:
    """Lift a small program that comes with vcot-lift. It works without Verus."""
    from vcot_lift import api
    from vcot_lift.lifting import output as outputs

    with progress("Lifting"):
        lifted = api.demo(verus=verus)
    if as_json:
        print_json(outputs.as_record(lifted))
    else:
        sys.stdout.buffer.write(outputs.printed(lifted, diff=False))
    sys.stdout.flush()
    print(_describe(lifted), file=sys.stderr)


def _describe(lifted: Lift) -> str:
    summary: Summary = lifted.summary
    assurance = "verified by Verus" if summary.status == "verified" else "solver-checked only (no Verus here)"
    facts = ", ".join(f"{count} {status}" for status, count in summary.facts.items() if count) or "none"
    lines = [
        f"{lifted.request.crate.root}: {summary.steps} steps added, {assurance}",
        f"  obligations: {summary.obligations}",
        f"  opaque: {summary.opaque_before} before, {summary.opaque_after} after"
        + " (estimated)" * lifted.report.estimated,
        f"  essential facts: {facts}",
    ]
    if summary.skipped:
        lines.append(f"  obligations skipped: {summary.skipped} (--report says why)")
    lines += [f"  warning: {warning}" for warning in lifted.report.warnings]
    if record := lifted.report.model:
        won = sum(choice.chosen == "model" for choice in record.choices)
        lines += [
            f"  functions lifted by {record.id}: {won} of {len(record.choices)}",
            f"  requests: {record.usage.requests}, tokens: {record.usage.tokens:,},"
            f" replies from the cache: {record.usage.cached_replies}",
            *(f"  {note}" for note in record.notes),
        ]
    return "\n".join(lines)


def capture(
    context: typer.Context,
    file: ProgramArgument,
    verus: VerusOption = None,
    timeout: TimeoutOption = None,
    as_json: JsonOption = False,
) -> None:
    """Store what a lift needs, for use without Verus. It is kept beside the program."""
    from vcot_lift import api

    with progress(f"Verifying {file}"):
        stored = api.capture(file, verus=verus, verus_args=verus_args(context), timeout=timeout)
    if as_json:
        print_json({"capture": str(stored)})
    else:
        print(stored)
