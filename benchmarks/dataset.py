"""Measure how `dataset build` scales, and check the benchmark's model-free score.

python benchmarks/dataset.py throughput FOLDER    # needs Linux and two idle cores
python benchmarks/dataset.py memory PROGRAM
python benchmarks/dataset.py baselines BENCH
"""

import argparse
import json
import os
import resource
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

from timing import COMMAND, succeeding

import vcot_lift
from vcot_lift.bench.choices import Baseline
from vcot_lift.bench.tasks import load_tasks, select
from vcot_lift.dataset.batch import update
from vcot_lift.dataset.inputs import SourceFile, find_programs
from vcot_lift.dataset.journal import read_rows
from vcot_lift.dataset.records import RECORDS, Record
from vcot_lift.dataset.workers import open_pool
from vcot_lift.outputs import Folder
from vcot_lift.verus.syntax import Source
from vcot_lift.verus.syntax.hints import is_trusted


def throughput(folder, scratch, count=24):
    """The whole command, with all that it starts held to one core and then to two."""
    programs = list(find_programs(folder).values())
    (scratch / "in").mkdir()
    for number, path in enumerate(programs[:: max(1, len(programs) // count)][:count]):
        shutil.copy(path, scratch / "in" / f"p{number}.rs")
    vcot_lift.lift(scratch / "in/p0.rs")  # so that neither run pays for a cold disk cache
    cores, seconds = sorted(os.sched_getaffinity(0)), {}
    if len(cores) < 2:
        sys.exit("this needs two cores")
    for width in (1, 2):
        os.sched_setaffinity(0, cores[:width])
        command = [COMMAND, "dataset", "build", scratch / "in", "-o", scratch / str(width)]
        seconds[width] = succeeding(command).seconds
    print(f"one core {seconds[1]:.1f} s, two cores {seconds[2]:.1f} s: {seconds[1] / seconds[2]:.2f}x")


@dataclass(frozen=True)
class Replay:
    """Gives every input one real record, so that a thousand inputs take seconds."""

    dataset: Path
    seconds = 60

    def make(self, program):
        return next(read_rows(self.dataset / RECORDS, Record)).model_copy(update={"id": program.name})

    def failed(self, program, failure):
        sys.exit(failure.error)


def peak_of_driver(program, scratch, count):
    from dataset import Replay  # by a name under which the workers can import it

    names = dict.fromkeys(f"p{number}.rs" for number in range(count))
    with open_pool() as pool:
        path, recipe = scratch / f"{count}.jsonl", Replay(scratch)
        for _ in ("build", "resume"):
            update(
                Folder(scratch, 0o777),
                path.name,
                Record,
                names,
                lambda name: SourceFile.read(program, name),
                recipe,
                pool,
                lambda _: None,
            )
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, path.stat().st_size / 2**20


def memory(program, scratch):
    """The driver's peak, in a new process for each size, while it builds and then resumes."""
    (scratch / "in").mkdir()
    shutil.copy(program, scratch / "in")
    vcot_lift.build_dataset(scratch / "in", scratch)
    os.environ["PYTHONPATH"] = str(Path(__file__).parent)
    for count in (100, 1000):
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            peak, size = fresh.submit(peak_of_driver, program, scratch, count).result()
        print(f"{count:,} inputs: peak {peak:.1f} MiB, records {size:.1f} MiB")


def with_assume(text):
    body = next(f.body for f in reversed(Source(text).functions) if is_checked(f))
    step = "assume(false);" if body.ghost else "proof { assume(false); }"
    return text[: body.start + 1] + step + text[body.start + 1 :]


def with_edited_specification(text):
    """An executable function's postcondition, or else the last lemma's, says only `true`."""
    functions = sorted(filter(is_checked, Source(text).functions), key=lambda f: f.mode == "exec")
    clauses = [clause for f in functions for clause in f.clauses if clause.keyword == "ensures"]
    return text[: clauses[-1].start] + "ensures true," + text[clauses[-1].end :] if clauses else ""


def is_checked(function):
    return function.in_verus_macro and function.mode != "spec" and function.body and not is_trusted(function)


def baselines(bench, scratch, count=40):
    """Score four kinds of completion on the same sample of tasks."""
    tasks = select(load_tasks(bench), None, count)
    kinds = {str(baseline): baseline for baseline in Baseline}
    for spoil in (with_assume, with_edited_specification):
        rows = (json.dumps({"id": task.id, "completion": spoil(task.reference)}) for task in tasks)
        kinds[spoil.__name__] = path = scratch / f"{spoil.__name__}.jsonl"
        path.write_text("\n".join(rows))
    for name, completions in kinds.items():
        scores = vcot_lift.score_bench(bench, completions, sample=count)
        print(name, scores.strata[-1], f"unmarked: {scores.unmarked}", flush=True)


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (throughput, memory, baselines)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("path", type=Path)
    parser.add_argument("--count", type=int, help="how many programs or tasks to sample")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        measures[args.measure](args.path, Path(folder), *filter(None, [args.count]))
