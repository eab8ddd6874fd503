"""The commands of the benchmark: `bench build`, `bench run` and `bench score`."""

from __future__ import annotations

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vcot_lift.bench.choices import Baseline, Dimension
from vcot_lift.cli.common import (
    BaseUrlOption,
    BudgetOption,
    CacheOption,
    JsonOption,
    MaxTokensOption,
    TimeoutOption,
    VerusCommand,
    VerusOption,
    model_settings,
    print_json,
    progress,
    verus_args,
)
from vcot_lift.cli.dataset import (
    FolderArgument,
    FolderOption,
    JobsOption,
    SchedulerOption,
    SeedOption,
    describe,
    require_progress,
    table,
)
from vcot_lift.errors import BadInput
from vcot_lift.model.settings import MAX_TOKENS, ModelSettings

if TYPE_CHECKING:
    from vcot_lift.bench.build import Stratum
    from vcot_lift.bench.scoring import Scores

app = typer.Typer(help="Make proof-completion tasks, and score models on them.", no_args_is_help=True)

BenchArgument = Annotated[
    Path,
    typer.Argument(metavar="BENCH", help="What `bench build` wrote, or a folder in the released layout."),
]
DimensionOption = Annotated[Dimension | None, typer.Option(help="Only the tasks of this dimension.")]
SampleOption = Annotated[int | None, typer.Option(metavar="N", min=1, help="Only N tasks, always the same.")]

_LEGEND = """
syntactic: it compiles with --no-verify.   verified: it passes the gate and Verus.
restored: the share of lost facts that it covers again, without vacuous tasks, whose holes cost nothing."""


@app.command(cls=VerusCommand)
def build(
    context: typer.Context,
    folder: FolderArgument,
    output: FolderOption,
    released_layout: Annotated[
        bool, typer.Option("--released-layout", help="Also write the folders org, ratio, type and loc.")
    ] = False,
    seed: SeedOption = 0,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    verus: VerusOption = None,
    timeout: TimeoutOption = None,
    as_json: JsonOption = False,
) -> None:
    """Cut tasks from verified programs. It also imports the released layout. Run it again to resume.

    --timeout is for one run of Verus.
    """
    from vcot_lift.bench.build import PROGRAMS, build_bench

    with progress(f"Cutting tasks from {folder}") as update:
        built = build_bench(
            folder,
            output,
            released_layout=released_layout,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
            verus=verus,
            verus_args=verus_args(context),
            timeout=timeout,
            progress=update,
        )
    if as_json:
        print_json({"programs": vars(built.programs), "strata": list(map(asdict, built.strata))})
    else:
        print(describe(built.programs, output / PROGRAMS), _counts(built.strata), sep="\n\n")
    require_progress(built.programs)


@app.command()
def run(
    bench: BenchArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="JSONL", help="Add completions to this.")],
    model: Annotated[str, typer.Option(metavar="ID", help="The model to ask. It is sent the tasks.")],
    base_url: BaseUrlOption = None,
    budget: BudgetOption = None,
    max_tokens: MaxTokensOption = MAX_TOKENS,
    cache: CacheOption = True,
    batch: Annotated[
        bool, typer.Option("--batch", help="Use the Batches API: slower, and half price.")
    ] = False,
    dimension: DimensionOption = None,
    sample: SampleOption = None,
    jobs: Annotated[int, typer.Option("--jobs", "-j", metavar="N", min=1, help="How many at once.")] = 8,
    as_json: JsonOption = False,
) -> None:
    """Ask a model to complete each task. Run it again to resume."""
    from vcot_lift.bench.run import run_bench

    settings = ModelSettings(model, base_url, max_tokens=max_tokens, budget=budget, cache=cache)
    with progress(f"Asking {model}") as update:
        asked = run_bench(
            bench,
            output,
            settings,
            dimension=dimension,
            sample=sample,
            batch=batch,
            jobs=jobs,
            progress=update,
        )
    if as_json:
        print_json(asdict(asked))
    else:
        print(f"{output}: {asked.questions:,} answered, {asked.unusable:,} of them unusable")
        print(f"  kept from an earlier run: {asked.reused:,}\n  tokens used: {asked.usage.tokens:,}")


@app.command(cls=VerusCommand)
def score(
    context: typer.Context,
    bench: BenchArgument,
    completions: Annotated[
        Path | None,
        typer.Argument(metavar="[COMPLETIONS]", help="JSONL with id and completion, or a folder of ID.rs."),
    ] = None,
    baseline: Annotated[Baseline | None, typer.Option(help="Score this in place of completions.")] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="OUT", help="Keep scores and marks here, and resume from them."
        ),
    ] = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw a .png, .svg or .pdf.")] = None,
    judge: Annotated[str | None, typer.Option(metavar="ID", help="The model that judges meaning.")] = None,
    base_url: BaseUrlOption = None,
    budget: BudgetOption = None,
    max_tokens: MaxTokensOption = MAX_TOKENS,
    cache: CacheOption = True,
    dimension: DimensionOption = None,
    sample: SampleOption = None,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    verus: VerusOption = None,
    timeout: TimeoutOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score completions with Verus, Z3 and an optional model judge.

    --timeout is for one run of Verus.
    """
    from vcot_lift.bench import plot as plotting
    from vcot_lift.bench.scoring import score_bench
    from vcot_lift.bench.tasks import mode_of_tasks

    if (scored := completions or baseline) is None or (completions and baseline):
        raise BadInput("give either COMPLETIONS or --baseline")
    if plot:
        plotting.check_plot(plot)
    with progress("Scoring") as update:
        scores = score_bench(
            bench,
            scored,
            output,
            judge=model_settings(judge, base_url, budget, max_tokens, cache),
            dimension=dimension,
            sample=sample,
            jobs=jobs,
            scheduler=scheduler,
            verus=verus,
            verus_args=verus_args(context),
            timeout=timeout,
            progress=update,
        )
    if as_json:
        print_json(asdict(scores))
    else:
        print(_table(scores), _LEGEND, sep="\n")
    if scores.unmarked:
        count, first = len(scores.unmarked), scores.unmarked[0]
        print(f"{count:,} got no verdict from a tool and count as wrong, such as {first}", file=sys.stderr)
    if plot:
        plotting.plot(scores, plot, mode_of_tasks(*filter(None, [bench, completions])))


def _counts(strata: list[Stratum]) -> str:
    rows = [(f"{s.dimension} {s.stratum}", s.tasks, s.verify_empty) for s in strata]
    rows.append(("all", sum(s.tasks for s in strata), sum(s.verify_empty for s in strata)))
    return table(["", "tasks", "verify when empty"], [[name, f"{a:,}", f"{b:,}"] for name, a, b in rows])


def _table(scores: Scores) -> str:
    judged = {"semantic": "semantic_accuracy", "overall": "overall_accuracy"} if scores.judge else {}
    shares = {
        "syntactic": "syntactic_accuracy",
        **judged,
        "verified": "verified",
        "restored": "facts_restored",
    }
    rows = [
        [
            f"{score.dimension} {score.stratum}".replace("all all", "all"),
            f"{score.tasks:,}",
            f"{score.answered:,}",
        ]
        + ["-" if (share := getattr(score, name)) is None else f"{share:.1%}" for name in shares.values()]
        + [f"{score.vacuous:,}"]
        for score in scores.strata
    ]
    return table(["", "tasks", "answered", *shares, "vacuous"], rows)
