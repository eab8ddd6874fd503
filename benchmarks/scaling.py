"""Lift generated crates of 50 and 500 functions, and compare their time and memory. Then lift
the smaller again after editing one function.

python benchmarks/scaling.py
"""

import os
import tempfile
from pathlib import Path

from timing import COMMAND, plain_verus, succeeding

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


def measure(path: Path, functions: int, edited: bool = False) -> tuple[float, float]:
    body = "".join(FUNCTION.format(n=n) for n in range(functions)).replace("i += 1", "i = i + 1", edited)
    path.write_text(f"use vstd::prelude::*;\nverus! {{{body}}}\n", encoding="utf-8")
    output = path.with_name("lifted.rs")
    plain = succeeding(plain_verus(path)).seconds
    seconds, megabytes, _ = succeeding([COMMAND, "lift", path, "-o", output])
    print(
        f"{functions} functions{', one edited' * edited}: {seconds / plain:.1f} plain Verus runs,"
        f" {megabytes:.0f} MB, {output.read_text(encoding='utf-8').count('assert')} assertions"
    )
    return seconds, megabytes


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        small = measure(Path(folder, "small.rs"), 50)
        measure(Path(folder, "small.rs"), 50, edited=True)
        large = measure(Path(folder, "large.rs"), 500)
    print(f"500 against 50: {large[0] / small[0]:.1f} times the time, {large[1] / small[1]:.1f} the memory")


if __name__ == "__main__":
    main()
