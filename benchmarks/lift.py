"""Lift every program of a folder through the command line, and judge each lift with a Verus run of our own.

python benchmarks/lift.py FOLDER [--detail D] [--keep DIR] [--stability]

Opaque obligations are counted as in a report: on Verus's logs of the original, and of the lifted file.
Every third program by name is also totalled apart, so that it can be left unread while tuning.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from timing import COMMAND, plain_verus, usage

from vcot_lift.files import read_text
from vcot_lift.toolchain.find import Verus, require_verus
from vcot_lift.toolchain.run import Crate, Run, run_verus
from vcot_lift.verus.syntax.lexer import tokenize

SECONDS = 600
SEEDS = (1, 2, 3)


@dataclass
class Row:
    name: str
    verifies: bool
    only_inserts: bool
    steps: int
    withdrawn: int
    tokens: int
    facts: dict[str, int]
    opaque: tuple[int, int]
    faults: list[str]


def token_count(text: str) -> int:
    """Words and single punctuation marks, without comments."""
    return sum(len(re.findall(r"\w+|[^\w\s]", token.text)) for token in tokenize(text))


def is_subsequence(original: str, lifted: str) -> bool:
    remaining = iter(lifted)
    return all(character in remaining for character in original)


def warnings(run: Run) -> int:
    return sum(diagnostic.level == "warning" for diagnostic in run.diagnostics)


def instabilities(verus: Verus, path: Path, output: Path, lift: list[str | Path], checked: Run) -> list[str]:
    """What differs under a second lift, or other solver seeds."""
    found = []
    if subprocess.run([*lift, path], capture_output=True).stdout != output.read_bytes():
        found.append("not repeatable")
    if subprocess.run([*lift, output], capture_output=True).stdout != output.read_bytes():
        found.append("grows when lifted again")
    if warnings(checked) > warnings(run_verus(verus, Crate(path), timeout=SECONDS)):
        found.append("new warning")
    for seed in SEEDS:
        args = ("--smt-option", f"smt.random_seed={seed}")
        verifies = (run_verus(verus, Crate(file, args), timeout=SECONDS).verified for file in (output, path))
        if not next(verifies) and next(verifies):
            found.append(f"fails under seed {seed}")
    return found


def measure(verus: Verus, path: Path, folder: Path, options: argparse.Namespace) -> Row | None:
    output, report = folder / path.name, folder / f"{path.stem}.json"
    lift: list[str | Path] = [COMMAND, "lift", "--detail", options.detail, "--no-cache"]
    lifting = subprocess.run([*lift, path, "--report", report], capture_output=True)
    if lifting.returncode:
        failed = Row(path.stem, False, False, 0, 0, 0, {}, (0, 0), [f"exit {lifting.returncode}"])
        return None if usage(plain_verus(path)).status else failed
    output.write_bytes(lifting.stdout)
    summary = json.loads(report.read_bytes())["summary"]
    checked = run_verus(verus, Crate(output), logs=["smt"], timeout=SECONDS)
    (logs := folder / "logs" / path.stem).mkdir(parents=True, exist_ok=True)
    for name, text in checked.logs.items():
        (logs / name).write_text(text, encoding="utf-8")
    faults = ["more opaque"] if summary["opaque_after"] > summary["opaque_before"] else []
    faults += instabilities(verus, path, output, lift, checked) if options.stability else []
    original, lifted = read_text(path), read_text(output)
    return Row(
        name=path.stem,
        verifies=checked.verified,
        only_inserts=is_subsequence(original, lifted),
        steps=summary["steps"],
        withdrawn=summary["steps_withdrawn"],
        tokens=token_count(lifted) - token_count(original),
        facts=summary["facts"],
        opaque=(summary["opaque_before"], summary["opaque_after"]),
        faults=faults,
    )


def show(row: Row) -> None:
    verdict = "yes" if row.verifies and row.only_inserts else "NO"
    print(
        f"{row.name[-44:]:<44} {verdict:>8} {row.steps:>6} {row.tokens:>7} {row.facts.get('missing', 0):>8}"
        f" {row.opaque[0]:>4} > {row.opaque[1]:<3} ",
        *row.faults,
        flush=True,
    )


def show_totals(title: str, rows: list[Row]) -> None:
    facts = {status: sum(row.facts.get(status, 0) for row in rows) for row in rows for status in row.facts}
    steps, withdrawn = sum(row.steps for row in rows), sum(row.withdrawn for row in rows)
    print(
        f"\n{title}: {sum(row.verifies for row in rows)} of {len(rows)} verify;",
        f"{sum(row.only_inserts for row in rows)} only insert",
    )
    print(f"steps: {steps} kept, {withdrawn} withdrawn; tokens added: {sum(row.tokens for row in rows)}")
    print("essential facts:", ", ".join(f"{count} {status}" for status, count in facts.items()))
    print(f"opaque: {sum(row.opaque[0] for row in rows)} before, {sum(row.opaque[1] for row in rows)} after")
    print(f"programs with a fault: {sum(bool(row.faults) for row in rows)}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--detail", default="steps")
    parser.add_argument(
        "--keep", type=Path, help="keep the lifts, their reports and Verus's logs of them here"
    )
    parser.add_argument("--stability", action="store_true", help="also relift, and verify under other seeds")
    options = parser.parse_args()
    verus, rows, paths = require_verus(), [], sorted(options.folder.glob("*.rs"))
    print(f"{'program':<44} accepted  steps  tokens  missing    opaque")
    with tempfile.TemporaryDirectory() as scratch:
        (folder := options.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        for path in paths:
            if row := measure(verus, path, folder, options):
                rows.append(row)
                show(row)
            else:
                print(f"{path.stem[-44:]:<44} left out: it does not verify as it stands")
    if not rows:
        parser.error(f"{options.folder} has no program that verifies")
    held_out = {path.stem for path in paths[2::3]}
    show_totals("all", rows)
    show_totals("every third", [row for row in rows if row.name in held_out])
    return int(not all(row.verifies and row.only_inserts for row in rows))


if __name__ == "__main__":
    sys.exit(main())
