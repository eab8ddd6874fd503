"""Measure `explain` and `trim` against deleting one hint at a time, on folders of verified programs.

    python benchmarks/hints.py explain|trim FOLDER... [--sample N] [--answers FOLDER]

Each program's row goes to standard error as it is known, and the totals to standard output.
`trim` is timed whole, as a user would run it, in turn with greedy deletion.
"""

import argparse
import hashlib
import json
import random
import statistics
import subprocess
import sys
from pathlib import Path

from timing import COMMAND, timed

from vcot_lift.errors import ToolFailure
from vcot_lift.files import read_text
from vcot_lift.verus.hints import hints, without
from vcot_lift.verus.run import Crate, run_verus
from vcot_lift.verus.syntax import Source
from vcot_lift.verus.toolchain import require_verus

SECONDS = 45  # a deletion that Verus cannot verify in this time counts as one that fails
MANY_HINTS = 10
# A plain verdict, so that the baseline spends nothing on wording its failures.
VERDICT_ONLY = ["--no-auto-recommends-check", "--multiple-errors", "0"]


def verifies(path, text):
    try:
        verus = require_verus()
        return run_verus(
            verus, Crate(path), texts={path: text}, extra_args=VERDICT_ONLY, timeout=SECONDS
        ).verified
    except ToolFailure:
        return False


def output(*command):
    return subprocess.run(command, check=True, capture_output=True).stdout


def brute_force(path, text, answers):
    """Whether `text` verifies. Each answer is kept in the folder `answers`, so it is computed once."""
    if answers is None:
        return verifies(path, text)
    kept = answers / hashlib.sha256(text.encode()).hexdigest()
    if not kept.exists():
        answers.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(verifies(path, text)))
    return json.loads(kept.read_text())


def explain(path, options):
    source = Source(read_text(path))
    record = json.loads(output(COMMAND, "explain", path, "--json"))
    wrong = [
        (entry["line"], entry["verdict"])
        for hint, entry in zip(hints(source), record["hints"], strict=True)
        if entry["verdict"] == "unknown"
        or (entry["verdict"] == "removable") != brute_force(path, without(source, [hint]), options.answers)
    ]
    return {
        "hints": len(record["hints"]),
        "wrong": wrong,
        "vacuous": [warning["function"] for warning in record["warnings"]],
    }


def total_explain(rows):
    count, wrong = sum(row["hints"] for row in rows), [verdict for row in rows for _, verdict in row["wrong"]]
    return {
        "hints": count,
        "agree": count - len(wrong),
        "wrongly removable": wrong.count("removable"),
        "unknown": wrong.count("unknown"),
        "vacuous": sum(len(row["vacuous"]) for row in rows),
    }


def greedy(path, source, candidates):
    """Delete each hint in turn, the last first, and keep it deleted if Verus agrees."""
    gone = []
    for hint in reversed(candidates):
        if verifies(path, without(source, [*gone, hint])):
            gone.append(hint)
    return len(hints(source)) - len(hints(Source(without(source, gone))))


def trim(path, _options):
    source = Source(read_text(path))
    entries = json.loads(output(COMMAND, "explain", path, "--json"))["hints"]
    candidates = [hint for hint, entry in zip(hints(source), entries, strict=True) if not entry["is_goal"]]
    by_greedy, greedy_seconds = timed(lambda: greedy(path, source, candidates))
    printed, seconds = timed(lambda: output(COMMAND, "trim", path))
    trimmed = printed.decode()
    return {
        "hints": len(entries),
        "greedy": by_greedy,
        "trim": len(entries) - len(hints(Source(trimmed))),
        "greedy seconds": round(greedy_seconds, 2),
        "trim seconds": round(seconds, 2),
        "verifies": trimmed == source.text or verifies(path, trimmed),
    }


def total_trim(rows):
    large = [row for row in rows if row["hints"] >= MANY_HINTS]
    greedy_seconds, seconds = (sum(row[f"{name} seconds"] for row in large) for name in ("greedy", "trim"))
    return {name: sum(row[name] for row in rows) for name in ("hints", "greedy", "trim", "verifies")} | {
        "programs with many hints": len(large),
        "times faster on those": seconds and round(greedy_seconds / seconds, 2),
        "median times faster": large
        and round(statistics.median(r["greedy seconds"] / r["trim seconds"] for r in large), 2),
    }


MEASURES = {"explain": (explain, total_explain), "trim": (trim, total_trim)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=MEASURES)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--sample", type=int, help="this many programs of each folder, drawn with seed 0")
    parser.add_argument("--answers", type=Path, help="a folder that keeps the brute-force answers")
    options = parser.parse_args()
    measure, total = MEASURES[options.measure]
    everything = []
    for folder in options.folders:
        paths = sorted(folder.glob("*.rs"))
        rows = []
        for path in sorted(random.Random(0).sample(paths, min(options.sample or len(paths), len(paths)))):
            rows.append(measure(path, options))
            print(path.name, json.dumps(rows[-1]), file=sys.stderr)
        print(json.dumps({"folder": folder.name, "programs": len(rows)} | total(rows)), flush=True)
        everything += rows
    print(json.dumps({"folder": "all", "programs": len(everything)} | total(everything)))


if __name__ == "__main__":
    main()
