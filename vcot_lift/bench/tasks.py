"""A benchmark's tasks: which blocks each one lacks, and the two layouts that they are stored in."""

import math
import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from vcot_lift.bench.choices import Dimension
from vcot_lift.bench.holes import (
    LIFTED_STEP,
    MARKERS,
    ProofBlock,
    proof_blocks,
    with_dependents,
    with_holes,
)
from vcot_lift.cache import digest
from vcot_lift.dataset.inputs import SourceFile, find_programs
from vcot_lift.dataset.journal import read_rows
from vcot_lift.errors import BadInput
from vcot_lift.files import mode_of, read_text
from vcot_lift.verus.syntax import Source

TASKS = "tasks.jsonl"
ORIGINALS = "org"
FOLDERS = {Dimension.RATIO: "ratio", Dimension.TYPE: "type", Dimension.LOCATION: "loc"}
STRATA: dict[Dimension, Sequence[str]] = {
    Dimension.RATIO: [str(percent) for percent in range(10, 101, 10)],
    Dimension.TYPE: list(MARKERS),
    Dimension.LOCATION: ["front", "middle", "end"],
}


class Task(BaseModel):
    format: Literal[1] = 1
    id: str
    """Its path in the released layout, without `.rs`."""
    program: str
    dimension: Dimension
    stratum: str
    text: str
    reference: str
    verus_args: list[str] = []
    verifies_empty: bool | None = None
    """None in the released layout, which has no place for it."""


def cut_tasks(program: SourceFile, seed: int, lifted: bool = False) -> Iterator[Task]:
    """`lifted` says that the program is a lift, even if no comment of ours shows it."""
    source, texts = Source(program.text), set()
    choose, every = random.Random(f"{seed} {digest([program.text])}"), proof_blocks(source)
    lifted = lifted or bool(LIFTED_STEP.search(program.text))
    for dimension, stratum, suffix, chosen in _selections(every, choose):
        blocks = with_dependents(source, chosen, every) if lifted else chosen
        text = with_holes(source, blocks, without_ghosts=lifted)
        if blocks and (dimension, text) not in texts:
            texts.add((dimension, text))
            stratum = stratum or str(10 * max(1, math.ceil(10 * len(blocks) / len(every) - 0.5)))
            yield Task(
                id=f"{FOLDERS[dimension]}/{stratum}/{program.name.removesuffix('.rs')}_{suffix}",
                program=program.name,
                dimension=dimension,
                stratum=stratum,
                text=text,
                reference=program.text,
            )


def _selections(
    blocks: list[ProofBlock], choose: random.Random
) -> Iterator[tuple[Dimension, str, str, list[ProofBlock]]]:
    for count in range(1, len(blocks) + 1):
        # Its stratum is the nearest tenth of what is cut in the end, and a tie goes down.
        yield Dimension.RATIO, "", f"v{count}", choose.sample(blocks, count)
    for kind in MARKERS:
        yield Dimension.TYPE, kind, kind, [block for block in blocks if block.kind == kind]
    # A lemma could stand anywhere in its file, so it has no location.
    placed = [block for block in blocks if block.kind != "lemma"]
    if third := len(placed) // 3:
        parts = placed[:third], placed[third:-third], placed[-third:]
        for place, part in zip(STRATA[Dimension.LOCATION], parts, strict=True):
            yield Dimension.LOCATION, place, place, part


def mode_of_tasks(*paths: Path) -> int:
    """The most permissions for what is made from these tasks and completions, in files or folders."""
    return mode_of(file for path in paths for file in (path, path / TASKS, *path.rglob("*.rs")))


def load_tasks(bench: Path) -> list[Task]:
    """The tasks of a folder in either layout, or of a JSONL file."""
    path = bench / TASKS if bench.is_dir() else bench
    tasks = list(read_released(bench) if is_released(bench) and not path.exists() else read_rows(path, Task))
    if len({task.id for task in tasks}) < len(tasks):
        raise BadInput(f"two tasks in {bench} have the same id")
    return tasks


def select(tasks: Sequence[Task], dimension: Dimension | str | None, sample: int | None) -> list[Task]:
    """A sample is the same every time, and holds every smaller one."""
    chosen = [task for task in tasks if dimension in (None, task.dimension)]
    if not chosen:
        raise BadInput(f"the benchmark has no {dimension} task" if dimension else "the benchmark has no task")
    return sorted(chosen, key=lambda task: digest([task.id]))[:sample] if sample else chosen


def is_released(folder: Path) -> bool:
    return (folder / ORIGINALS).is_dir() and any((folder / name).is_dir() for name in FOLDERS.values())


def read_released(folder: Path) -> Iterator[Task]:
    for dimension, strata in STRATA.items():
        for stratum in strata:
            part = folder / FOLDERS[dimension] / stratum
            for name, path in find_programs(part).items() if any(part.rglob("*.rs")) else ():
                program = name.rpartition("_")[0] + ".rs"
                yield Task(
                    id=f"{FOLDERS[dimension]}/{stratum}/{name.removesuffix('.rs')}",
                    program=program,
                    dimension=dimension,
                    stratum=stratum,
                    text=read_text(path),
                    reference=read_text(folder / ORIGINALS / program),
                )
