"""Time a cold `lift` and `explain` of every program of a folder, with the held-out third apart.

    python benchmarks/corpus.py FOLDER

Times are in plain Verus runs of the same program: the mean of one just before and one just after.
"""

import argparse
import statistics
from pathlib import Path

from timing import COMMAND, plain_verus, split, succeeding, usage

JOBS = {"lift": ["lift", "--no-cache"], "explain": ["explain"]}


def measure(program: Path) -> dict[str, tuple[float, float]]:
    """Each job's time and peak memory. Nothing, if the program does not verify."""
    before = usage(plain_verus(program))
    if before.status:
        return {}
    used = {job: succeeding([COMMAND, *arguments, program]) for job, arguments in JOBS.items()}
    plain = (before.seconds + succeeding(plain_verus(program)).seconds) / 2
    return {job: (seconds / plain, megabytes) for job, (seconds, megabytes, _) in used.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parts = split(parser.parse_args().folder)
    measured = {part: {p: row for p in programs if (row := measure(p))} for part, programs in parts.items()}
    measured["all"] = measured["tuning"] | measured["held out"]
    print(f"{'':<18} programs  median   worst      MB  the worst")
    for job in JOBS:
        for part, rows in filter(lambda item: item[1], measured.items()):
            ratios = {program: row[job][0] for program, row in rows.items()}
            worst = max(ratios, key=ratios.__getitem__)
            print(
                f"{job:<8} {part:<9} {len(rows):>8} {statistics.median(ratios.values()):>7.2f}"
                f" {ratios[worst]:>7.1f} {max(row[job][1] for row in rows.values()):>7.0f}  {worst.stem}"
            )


if __name__ == "__main__":
    main()
