"""The commands about supervision data: `dataset build`, `dataset export` and `dataset stats`."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from dataclasses import asdict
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
    VerusCommand,
    VerusOption,
    model_settings,
    print_json,
    progress,
    verus_args,
)
from vcot_lift.dataset.choices import Form
from vcot_lift.errors import ToolFailure
from vcot_lift.model.settings import MAX_TOKENS, ROUNDS

if TYPE_CHECKING:
    from vcot_lift.dataset.batch import BatchSummary

_EXAMPLE_WIDTH = 160

app = typer.Typer(help="Make training data from verified programs.", no_args_is_help=True)

FolderArgument = Annotated[Path, typer.Argument(metavar="DIR", help="Each .rs file under it is a program.")]
DatasetArgument = Annotated[Path, typer.Argument(metavar="DATASET", help="What `dataset build` wrote.")]
FolderOption = Annotated[Path, typer.Option("--output", "-o", metavar="OUT", help="The folder to write to.")]
JobsOption = Annotated[
    int | None,
    typer.Option("--jobs", "-j", metavar="N", min=1, help="How many at once. By default one for each core."),
]
SchedulerOption = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Work on this Dask cluster.")]
SeedOption = Annotated[int, typer.Option(metavar="N", help="The same seed makes the same choices.")]


@app.command(cls=VerusCommand)
def build(
    context: typer.Context,
    folder: FolderArgument,
    output: FolderOption,
    detail: Annotated[Detail, typer.Option(help="How much to write out.")] = Detail.STEPS,
    specs: Annotated[bool, typer.Option("--specs", help="Record the verdicts of `spec stress` too.")] = False,
    model: Annotated[
        str | None, typer.Option(metavar="ID", help="Let this model better the lifts. It is sent them.")
    ] = None,
    base_url: BaseUrlOption = None,
    budget: BudgetOption = None,
    max_tokens: MaxTokensOption = MAX_TOKENS,
    rounds: RoundsOption = ROUNDS,
    cache: CacheOption = True,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    verus: VerusOption = None,
    timeout: TimeoutOption = None,
    as_json: JsonOption = False,
) -> None:
    """Lift every program in a folder, with a record for each. Run it again to resume.

    --timeout and --budget are for one program.
    """
    from vcot_lift.dataset.records import RECORDS, build_dataset

    with progress(f"Lifting {folder}") as update:
        tally = build_dataset(
            folder,
            output,
            detail=detail,
            specs=specs,
            model=model_settings(model, base_url, budget, max_tokens, cache),
            rounds=rounds,
            jobs=jobs,
            scheduler=scheduler,
            verus=verus,
            verus_args=verus_args(context),
            timeout=timeout,
            progress=update,
        )
    if as_json:
        print_json(vars(tally))
    else:
        print(describe(tally, output / RECORDS))
    require_progress(tally)


@app.command()
def export(
    dataset: DatasetArgument,
    output: FolderOption,
    form: Annotated[Form, typer.Option("--format", help="The kind of example.")] = Form.PAIRS,
    validation: Annotated[float, typer.Option(metavar="SHARE", help="How much to validate on.")] = 0.1,
    test: Annotated[float, typer.Option(metavar="SHARE", help="How much to test on.")] = 0.1,
    seed: SeedOption = 0,
    jobs: JobsOption = None,
    verus: VerusOption = None,
    timeout: TimeoutOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write train, validation and test files. Hugging Face datasets loads them. Only `repair` runs Verus."""
    from vcot_lift.dataset.export import export_dataset

    with progress(f"Reading {dataset}") as update:
        counts = export_dataset(
            dataset,
            output,
            form,
            validation=validation,
            test=test,
            seed=seed,
            jobs=jobs,
            verus=verus,
            timeout=timeout,
            progress=update,
        )
    if as_json:
        print_json(counts)
    else:
        print(f"{output}: " + ", ".join(f"{count:,} {split}" for split, count in counts.items()))


@app.command()
def stats(dataset: DatasetArgument, as_json: JsonOption = False) -> None:
    """Count proof lines, assertions and lemmas, before and after."""
    from vcot_lift.dataset.stats import dataset_stats

    with progress(f"Reading {dataset}"):
        found = dataset_stats(dataset)
    if as_json:
        print_json(asdict(found))
        return
    rows = [
        [name.replace("_", " "), f"{grown.before:,}", f"{grown.after:,}"]
        + ["-" if ratio is None else f"{ratio:.2f}x" for ratio in (grown.ratio, grown.largest_ratio)]
        for name, grown in found.growth.items()
    ]
    rows.append(["opaque obligations", f"{found.opaque_before:,}", f"{found.opaque_after:,}", "", ""])
    print(table([f"{found.programs:,} programs", "source", "lift", "ratio", "largest"], rows))


def describe(tally: BatchSummary, rows: Path) -> str:
    counts = ", ".join(f"{count:,} {status}" for status, count in tally.statuses.most_common())
    lines = [f"{rows}: {counts}"]
    for status, example in tally.examples.items():
        lines.append(f"  {status}, such as {textwrap.shorten(example, _EXAMPLE_WIDTH, placeholder=' ..')}")
    if tally.reused:
        lines.append(f"  kept from an earlier run: {tally.reused:,}")
    if tally.dropped:
        lines.append(f"  dropped, since their inputs are gone: {len(tally.dropped):,}")
    if tally.statuses["failed"]:
        lines.append("  those that failed are tried again by the same command")
    return "\n".join(lines)


def require_progress(tally: BatchSummary) -> None:
    """A bad input is a result like any other, but a tool that never worked is a failure."""
    if tally.statuses["failed"] and not (tally.statuses["verified"] or tally.statuses["solver-checked"]):
        raise ToolFailure(f"nothing could be done. {tally.examples['failed']}")


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A column of labels, then columns of figures."""
    first, *widths = (max(map(len, column)) for column in zip(header, *rows, strict=True))
    lines = ([label.ljust(first), *map(str.rjust, cells, widths)] for label, *cells in (header, *rows))
    return "\n".join("  ".join(line).rstrip() for line in lines)
