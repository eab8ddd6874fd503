"""Measure `explain` and `trim` against deleting one hint at a time, on folders of verified programs.

    python benchmarks/hints.py explain|trim FOLDER... [--sample N] [--answers FOLDER]

Each program's row goes to standard error as it is known, and the totals to standard output.
`explain`: Verus is run without each hint that is called removable. A seeded share of the others is
deleted too, and `explain` must not call proved any function that Verus then rejects.
`trim` is timed whole, as a user would run it, in turn with greedy deletion.
"""

import argparse
import hashlib
import json
import math
import random
import re
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from timing import COMMAND, timed

import vcot_lift
from vcot_lift import processes
from vcot_lift.edit.removal import without
from vcot_lift.errors import Refused
from vcot_lift.files import read_text
from vcot_lift.toolchain.find import require_verus
from vcot_lift.verus.syntax import Source
from vcot_lift.verus.syntax.hints import hints

SECONDS = 120  # a deletion that Verus cannot verify in this time counts as one that fails
MANY_HINTS = 10
# A plain verdict, so that the baseline spends nothing on wording its failures.
VERDICT_ONLY = ["--no-auto-recommends-check", "--multiple-errors", "0"]


def in_copy(path, text, job):
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / path.name.replace("-", "_")
        copy.write_bytes(text.encode())
        return job(copy)


def ask_verus(path):
    """Verus's own report on the whole file, read without the code that is being measured."""
    command = [require_verus().path, path, "--crate-type=lib", "--output-json", "--time", *VERDICT_ONLY]
    done = processes.run(command, timeout=SECONDS, cwd=path.parent)
    report = json.loads(done.stdout) if done.stdout.startswith("{") else {}
    modules = report.get("times-ms", {}).get("smt", {}).get("smt-run-module-times", [])
    rows = [row for module in modules for row in module["function-breakdown"]]
    return {
        "verified": done.status == 0,
        "rejected": [row["function"].partition("::")[2] for row in rows if not row["success"]],
        "solver units": sum(row["rlimit"] for row in rows),
    }


def verifies(path, text):
    return in_copy(path, text, ask_verus)["verified"]


def output(*command):
    return subprocess.run(command, check=True, capture_output=True).stdout


def brute_force(path, text, answers):
    """Each answer is kept in the folder `answers`, under the hash of the text, so it is computed once."""
    if answers is None:
        return in_copy(path, text, ask_verus)
    kept = answers / hashlib.sha256(text.encode()).hexdigest()
    if not kept.exists():
        answers.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(in_copy(path, text, ask_verus)))
    return json.loads(kept.read_text())


def shown_as_proved(path, text, rejected):
    """Those of the functions that Verus rejected that `explain` calls proved."""
    try:
        functions = in_copy(path, text, vcot_lift.explain_program).functions
    except Refused:
        return []
    unproved = {function.name for function in functions if function.status != "proved"}
    return [name for name in rejected if re.sub(r"impl&%\d+::", "", name) not in unproved]


def explain(path, options):
    source = Source(read_text(path))
    if not hints(source):
        return None
    original = brute_force(path, source.text, options.answers)
    if not original["verified"] or original["solver units"] > options.costliest:
        return None
    entries = in_copy(path, source.text, vcot_lift.explain_program).hints
    counts, faults = Counter(hints=len(entries)), []
    for hint, entry in zip(hints(source), entries, strict=True):
        counts[entry.verdict] += 1
        text, fault = without(source, [hint]), entry.verdict == "unknown" and "unknown"
        if entry.verdict == "removable":
            fault = not brute_force(path, text, options.answers)["verified"] and "wrongly removable"
        elif random.Random(text).random() < options.share:
            answer = brute_force(path, text, options.answers)
            counts["others deleted"] += 1
            counts["rejected functions"] += len(answer["rejected"])
            if answer["verified"]:
                fault = fault or "wrongly needed"
            elif shown_as_proved(path, text, answer["rejected"]):
                fault = "wrongly proved"
        faults += [(entry.line, fault)] if fault else []
    return {"counts": counts, "faults": faults}


def total_explain(rows):
    faults = Counter(fault for row in rows for _, fault in row["faults"])
    wrong = {name: faults[name] for name in ("wrongly removable", "wrongly needed", "wrongly proved")}
    return dict(sum((row["counts"] for row in rows), Counter())) | wrong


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
    parser.add_argument("--answers", type=Path, help="a folder that keeps Verus's answers")
    parser.add_argument("--share", type=float, default=1, help="of the hints not called removable, to delete")
    parser.add_argument("--costliest", type=float, default=math.inf, help="skip programs above this cost")
    options = parser.parse_args()
    measure, total = MEASURES[options.measure]
    everything = []
    for folder in options.folders:
        paths = sorted(folder.glob("*.rs"))
        rows = []
        for path in random.Random(0).sample(paths, len(paths))[: options.sample]:
            if row := measure(path, options):
                rows.append(row)
                print(path.name, json.dumps(row), file=sys.stderr, flush=True)
        print(json.dumps({"folder": folder.name, "programs": len(rows)} | total(rows)), flush=True)
        everything += rows
    print(json.dumps({"folder": "all", "programs": len(everything)} | total(everything)))


if __name__ == "__main__":
    main()
