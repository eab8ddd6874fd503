"""The commands about specifications: `spec stress`, `spec score` and `spec infer`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vcot_lift.cli.common import (
    BaseUrlOption,
    BudgetOption,
    JsonOption,
    TimeoutOption,
    VerusCommand,
    VerusOption,
    guarded,
    model_settings,
    print_json,
    progress,
    verus_args,
)
from vcot_lift.errors import BadInput, Refused

if TYPE_CHECKING:
    from vcot_lift.spec import Inferred, Score, Stressed

_JSON_VERSION = 1

app = typer.Typer(help="Test a specification, or infer one.", no_args_is_help=True)

FileArgument = Annotated[Path, typer.Argument(metavar="FILE", help="A Verus program.")]
FunctionOption = Annotated[
    str | None, typer.Option(metavar="F", help="Only this function, such as Stack::pop.")
]
SeedOption = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same tests.")]
ModelOption = Annotated[str | None, typer.Option(metavar="ID", help="Ask this model. It is sent the file.")]


@app.command(cls=VerusCommand)
def stress(
    context: typer.Context,
    file: FileArgument,
    function: FunctionOption = None,
    suite: Annotated[Path | None, typer.Option(metavar="JSONL", help="Write the full test suite.")] = None,
    reduced: Annotated[
        Path | None, typer.Option(metavar="JSONL", help="Write the reduced test suite.")
    ] = None,
    seed: SeedOption = 0,
    model: ModelOption = None,
    base_url: BaseUrlOption = None,
    budget: BudgetOption = None,
    verus: VerusOption = None,
    timeout: TimeoutOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find a wrong output that a postcondition accepts. Exits 1 if one is found."""
    from vcot_lift import spec

    guarded(file, suite, reduced)
    with progress(f"Reading {file}") as update:
        results = spec.stress(
            file,
            function,
            seed=seed,
            model=model_settings(model, base_url, budget),
            verus=verus,
            verus_args=verus_args(context),
            timeout=timeout,
            progress=lambda name: update(f"Stressing {name}"),
        )
    if suite:
        spec.write_suites(suite, [result.full for result in results if result.full])
    if reduced:
        spec.write_suites(reduced, [result.reduced for result in results if result.reduced])
    if as_json:
        print_json({"version": _JSON_VERSION, "functions": [result.to_json() for result in results]})
    else:
        lines = [line for result in results for line in _stressed(file, result)]
        print("\n".join(lines) or f"{file} has no executable function with a postcondition")
    if any(result.verdict == spec.Strength.WEAK for result in results):
        raise typer.Exit(Refused.exit_code)


@app.command(cls=VerusCommand)
def score(
    context: typer.Context,
    suite: Annotated[Path, typer.Argument(metavar="SUITE", help="A suite that `spec stress` wrote.")],
    file: FileArgument,
    function: FunctionOption = None,
    code: Annotated[bool, typer.Option("--code/--no-code", help="Run the implementations.")] = True,
    contract: Annotated[bool, typer.Option("--spec/--no-spec", help="Decide the specifications.")] = True,
    verus: VerusOption = None,
    timeout: TimeoutOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score another implementation or specification against a suite. Exits 1 if it fails a test."""
    from dataclasses import asdict

    from vcot_lift import spec

    if not (code or contract):
        raise BadInput("--no-code and --no-spec leave nothing to score")
    with progress(f"Scoring {file}"):
        args = verus_args(context)
        scores = spec.score(
            suite, file, function, code=code, spec=contract, verus=verus, verus_args=args, timeout=timeout
        )
    if as_json:
        print_json(
            {"version": _JSON_VERSION, "functions": [asdict(s) | {"passed": s.passed} for s in scores]}
        )
    else:
        print("\n".join(line for result in scores for line in _scored(result)))
    if any(result.failed for result in scores):
        raise typer.Exit(Refused.exit_code)


@app.command(cls=VerusCommand)
def infer(
    context: typer.Context,
    file: FileArgument,
    function: Annotated[str, typer.Option(metavar="F", help="The function, such as Stack::pop.")],
    threshold: Annotated[
        int,
        typer.Option(metavar="PERCENT", min=1, max=100, help="Stop once this share of mutants is rejected."),
    ] = 90,
    turns: Annotated[
        int, typer.Option(metavar="N", min=1, help="The most moves. A hard case gets 4 more.")
    ] = 12,
    seed: SeedOption = 0,
    model: ModelOption = None,
    base_url: BaseUrlOption = None,
    budget: BudgetOption = None,
    verus: VerusOption = None,
    timeout: TimeoutOption = None,
    as_json: JsonOption = False,
) -> None:
    """Propose an `ensures` clause for a function. Exits 1 if no correct one is found."""
    from vcot_lift import spec

    with progress(f"Inferring a postcondition for {function}"):
        result = spec.infer(
            file,
            function,
            threshold=threshold,
            turns=turns,
            seed=seed,
            model=model_settings(model, base_url, budget),
            verus=verus,
            verus_args=verus_args(context),
            timeout=timeout,
        )
    if as_json:
        print_json({"version": _JSON_VERSION, **result.to_json()})
    elif result.clauses:
        print("\n".join(_inferred(result)))
    if not result.clauses:
        raise Refused(f"no correct postcondition for `{result.name}` was found in {len(result.turns)} turns")


def _stressed(file: Path, result: Stressed) -> Iterator[str]:
    yield f"{file}:{result.line}: {result.name} is {result.verdict}: {result.judgement.reason}"
    if result.full and (witness := result.judgement.witness):
        target = result.full.target
        yield f"  input          {target.inputs.to_rust(witness.input)}"
        yield f"  real output    {target.outputs.to_rust(witness.output)}"
        yield f"  also accepted  {target.outputs.to_rust(witness.accepted)}"
    if result.full and result.reduced:
        counts = "{valid} valid, {invalid} invalid and {unknown} unknown".format_map(result.full.counts())
        yield f"  inputs         {counts}; reduced to {len(result.reduced.cases)}"
        yield f"  mutants        {len(result.full.killed)} of {len(result.full.mutants)} killed"


def _scored(result: Score) -> Iterator[str]:
    yield f"{result.name} {'passes' if result.passed else 'fails' if result.failed else 'is undecided'}"
    for name, tally in result.tests.items():
        total = tally.passed + tally.failed + tally.undecided
        undecided = f", {tally.undecided} undecided" * bool(tally.undecided)
        example = f"; not {tally.first_failure}" * bool(tally.first_failure)
        yield f"  {name.replace('_', ' '):<28} {tally.passed} of {total}{undecided}{example}"


def _inferred(result: Inferred) -> Iterator[str]:
    """Comments and then the clause, so that all of it can be pasted."""
    if result.doubts:
        yield from (f"// tested: {' '.join(doubt.split())}" for doubt in result.doubts)
    else:
        yield "// proved: Verus accepts this clause, and nothing under it is failing or assumed"
    for name, measure in (("in the search", result.seen), ("held out", result.held_out)):
        yield (
            f"// {name}: holds on {measure.inputs_accepted} of {measure.inputs} inputs,"
            f" and rejects {measure.mutants_rejected} of {measure.mutants} mutants (left out:"
            f" {measure.mutants_equivalent} that never differ, {measure.mutants_only_failing} that only fail)"
        )
    if result.result_name:
        yield f"// name the result: -> ({result.result_name}: ..)"
    yield result.ensures.rstrip()
