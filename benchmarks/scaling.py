"""Lift generated crates of 50 and 500 functions, and compare their time and memory.

python benchmarks/scaling.py
"""

import json
import tempfile
from pathlib import Path

from lift import COMMAND, timed

from vcot_lift.verus.toolchain import require_verus

FUNCTION = """
fn fill_{n}(v: &mut Vec<u64>)
    ensures
        forall|k: int| 0 <= k < final(v).len() ==> final(v)[k] == {n},
{{
    let mut i = 0;
    while i < v.len()
        invariant
            forall|k: int| 0 <= k < i ==> v[k] == {n},
        decreases v.len() - i,
    {{
        v.set(i, {n});
        i += 1;
    }}
}}
"""


def measure(folder: Path, functions: int) -> tuple[float, float]:
    path, report = folder / f"crate_{functions}.rs", folder / "report.json"
    body = "".join(FUNCTION.format(n=n) for n in range(functions))
    path.write_text(f"use vstd::prelude::*;\nverus! {{{body}}}\n", encoding="utf-8")
    plain, _, _ = timed([require_verus().path, "--crate-type=lib", path])
    seconds, megabytes, status = timed([COMMAND, "lift", path, "--report", report])
    if status:
        raise SystemExit(f"the lift of {functions} functions ended with status {status}")
    summary = json.loads(report.read_bytes())["summary"]
    print(
        f"{functions} functions: {seconds / plain:.1f} plain Verus runs, {megabytes:.0f} MB,"
        f" {summary['steps']} steps, {summary['skipped']} obligations skipped"
    )
    return seconds, megabytes


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        small, large = (measure(Path(folder), functions) for functions in (50, 500))
    print(f"500 against 50: {large[0] / small[0]:.1f} times the time, {large[1] / small[1]:.1f} the memory")


if __name__ == "__main__":
    main()
