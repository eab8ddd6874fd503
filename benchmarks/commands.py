"""Time every command and its Python function, on the shortest and the longest held-out program of a folder.

    python benchmarks/commands.py FOLDER

A command that runs Verus is timed in plain Verus runs of the program, and any other in bare starts of
Python. A function is timed with its modules loaded. Loopback servers play the model and the download site.
"""

import argparse
import gc
import json
import os
import pkgutil
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler
from importlib import import_module
from itertools import chain
from pathlib import Path

from loopback import Loopback
from model_server import KEY, ModelServer, reply
from timing import COMMAND, plain_verus, split, succeeding, timed, usage

import vcot_lift
from vcot_lift import spec
from vcot_lift.bench.choices import Baseline
from vcot_lift.files import read_text
from vcot_lift.model.settings import ModelSettings
from vcot_lift.spec.target import qualified_name, select
from vcot_lift.toolchain.capture import load_capture
from vcot_lift.toolchain.find import require_verus
from vcot_lift.toolchain.install import DEFAULT_RELEASE, archive_url
from vcot_lift.toolchain.run import Crate
from vcot_lift.verus.syntax import Source

REPEATS = 3


@dataclass(frozen=True)
class Job:
    """`call` does what the command does. Both write only to a path that they are given as `OUT`."""

    command: str
    arguments: Sequence[str | Path]
    call: Callable[[Path], object] | None = None
    runs_verus: bool = True
    keep: Path | None = None  # where later jobs look for the command's output


OUT = "{out}"


def jobs_without_input(releases: str) -> Iterator[Job]:
    yield Job("--help", [], runs_verus=False)
    yield Job("--version", [], runs_verus=False)
    yield Job("doctor", [], lambda _: vcot_lift.examine())
    yield Job("demo", [], lambda _: vcot_lift.demo())
    yield Job("install-verus", ["--from", releases], lambda _: vcot_lift.install_verus(source=releases))


def proof_jobs(program: Path, made: Path) -> Iterator[Job]:
    lifted, script = made / "lifted.rs", made / "query.smt2"
    yield Job("lift", [program, "--no-cache", "-o", OUT], lambda _: vcot_lift.lift(program), keep=lifted)
    yield Job("check", [program, lifted], lambda _: vcot_lift.check(program, lifted))
    yield Job("explain", [program], lambda _: vcot_lift.explain_program(program))
    yield Job("trim", [program], lambda _: vcot_lift.trim(program))
    yield Job("capture", [program], lambda _: vcot_lift.capture(program))
    logs = load_capture(Crate(program)).logs
    script.write_text(max((logs[name] for name in logs if name.endswith(".smt2")), key=len), encoding="utf-8")
    yield Job("proof", [script], lambda _: vcot_lift.read_proof_file(script), runs_verus=False)


def data_jobs(folder: Path, made: Path, model: str) -> Iterator[Job]:
    data, bench = made / "data", made / "bench"
    yield Job("dataset build", [folder, "-o", OUT], partial(vcot_lift.build_dataset, folder), keep=data)
    yield Job("dataset export", [data, "-o", OUT], partial(vcot_lift.export_dataset, data), runs_verus=False)
    yield Job("dataset stats", [data], lambda _: vcot_lift.dataset_stats(data), runs_verus=False)
    lifts = data / "lifted"
    yield Job("bench build", [lifts, "-o", OUT], partial(vcot_lift.build_bench, lifts), keep=bench)
    yield Job(
        "bench run",
        [bench, "-o", OUT, "--model", "scripted", "--base-url", model, "--no-cache"],
        lambda out: vcot_lift.run_bench(bench, out, ModelSettings("scripted", model, cache=False)),
        runs_verus=False,
    )
    yield Job(
        "bench score",
        [bench, "--baseline", "reference", "--sample", "2"],
        lambda _: vcot_lift.score_bench(bench, Baseline.REFERENCE, sample=2),
    )


def spec_jobs(program: Path, made: Path) -> Iterator[Job]:
    source, suite = Source(read_text(program)), made / "suite.jsonl"
    for function in select(source, None)[-1:]:
        name = qualified_name(source, function)
        chosen = [program, "--function", name]
        yield Job(
            "spec stress", [*chosen, "--suite", OUT], lambda _, f=name: spec.stress(program, f), keep=suite
        )
        yield Job("spec score", [suite, *chosen], lambda _, f=name: spec.score(suite, program, f))
        yield Job("spec infer", chosen, lambda _, f=name: spec.infer(program, f))


def measure(job: Job, program: Path) -> str:
    """Medians of a few rounds, each of the yardstick, the command and the function in turn."""
    yardstick = plain_verus(program) if job.runs_verus else [sys.executable, "-c", "pass"]
    commands, calls = [], []
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as scratch:
            unit, out = succeeding(yardstick).seconds, Path(scratch, "out.rs")
            used = usage([COMMAND, *job.command.split(), *(out if a == OUT else a for a in job.arguments)])
            if used.status > vcot_lift.Refused.exit_code:
                return f"ended with status {used.status}"
            commands.append(used.seconds / unit)
            if job.keep and out.exists() and not job.keep.exists():
                shutil.move(out, job.keep)
            if job.call:
                gc.collect()
                calls.append(timed(partial(job.call, Path(scratch, "other")))[1] / unit)
    function = f"{statistics.median(calls):.1f}" if calls else "-"
    unit_name = "plain Verus runs" if job.runs_verus else "Python starts"
    return f"{statistics.median(commands):>8.1f} {function:>9}  {unit_name}"


def show(title: str, jobs: Iterator[Job], program: Path) -> None:
    print(f"\n{title}\n{'':<16}  command  function")
    for job in jobs:
        print(f"{job.command:<16} {measure(job, program)}", flush=True)


def publish_verus(site: Path) -> None:
    """Pack the Verus at hand as a release."""
    folder = shutil.copytree(require_verus().path.resolve().parent, site / "files/verus")
    build = {"version": DEFAULT_RELEASE, "toolchain": "unknown"}
    (folder / "version.json").write_text(json.dumps({"verus": build}), encoding="utf-8")
    archive = site / archive_url(DEFAULT_RELEASE, "http://site").removeprefix("http://site/")
    shutil.make_archive(str(archive.with_suffix("")), "zip", folder.parent)


class Files(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        """A line for each download would break up the table."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    held_out = sorted(split(parser.parse_args().folder)["held out"], key=lambda path: path.stat().st_size)
    if not held_out:
        parser.error("the folder needs at least three programs")
    for module in pkgutil.walk_packages(vcot_lift.__path__, "vcot_lift."):
        import_module(module.name)
    with (
        tempfile.TemporaryDirectory() as scratch,
        Loopback(partial(Files, directory=scratch)) as site,
        ModelServer(lambda _: reply({"completion": ""})) as model,
    ):
        os.environ.update(VERUS=str(require_verus().path), ANTHROPIC_API_KEY=KEY)
        os.environ.update(XDG_CACHE_HOME=scratch, XDG_DATA_HOME=scratch)
        publish_verus(Path(scratch))
        show("No input", jobs_without_input(site.url), held_out[0])
        for size, original in {"small": held_out[0], "large": held_out[-1]}.items():
            (folder := Path(scratch, size, "programs")).mkdir(parents=True)
            program, made = Path(shutil.copy(original, folder)), folder.parent
            jobs = chain(
                proof_jobs(program, made), data_jobs(folder, made, model.url), spec_jobs(program, made)
            )
            show(f"{original.name}, {len(read_text(program).splitlines())} lines", jobs, program)


if __name__ == "__main__":
    main()
