"""Measure `spec stress` and `spec infer` on a folder of verified programs.

    python benchmarks/spec.py stress|infer FOLDER

Each function's row goes to standard error as it is known, and the totals to standard output.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from vcot_lift import processes, spec
from vcot_lift.edit.patch import Patch, Splice
from vcot_lift.errors import BadInput
from vcot_lift.files import read_text
from vcot_lift.spec import probes
from vcot_lift.spec.target import SpecTarget, qualified_name, select
from vcot_lift.spec.types import Adt, Collection, Pointer
from vcot_lift.spec.values import children, to_rust
from vcot_lift.toolchain.find import require_verus
from vcot_lift.toolchain.run import Crate, run_verus
from vcot_lift.verus.syntax import Source

SECONDS = 300


def functions(folder):
    for path in sorted(folder.glob("*.rs")):
        source = Source(read_text(path))
        yield from (
            (path, source, function, qualified_name(source, function)) for function in select(source, None)
        )


def literal(type_, value):
    """A Rust expression for the value."""
    if isinstance(type_, Pointer):
        inner = literal(type_.target, value)
        return f"&{inner}" if type_.rust.startswith("&") else f"Box::new({inner})"
    members = "".join(f"{literal(*child)}, " for child in children(type_, value))
    if isinstance(type_, Collection) and type_.rust in ("String", "str"):
        return f"String::from({to_rust(type_, value)})"
    if isinstance(type_, Collection):
        return f"{'vec!' * (type_.length is None)}[{members}]"
    if isinstance(type_, Adt):
        return f"{value.name}({members})" if members or not value.name else value.name
    return to_rust(type_, value)


def replays(path, result):
    """Check a witness afresh: a plain `main` calls the untouched function, and Verus proves the lemma."""
    target, witness = result.full.target, result.judgement.witness
    lines = [
        f"let mut {v.name}: {v.type.rust} = {literal(v.type, value)};"
        for v, value in zip(target.inputs, witness.input, strict=True)
    ]
    arguments = ", ".join("&mut " * variable.mutable + variable.name for variable in target.inputs)
    lines.append(f"let {target.result_name} = {target.name}({arguments});")
    pairs = [zip(target.outputs, values, strict=True) for values in (witness.output, witness.accepted)]
    real, other = (" && ".join(f"{v.name} == {literal(v.type, value)}" for v, value in row) for row in pairs)
    lines.append(f'assert!({real}); assert!(!({other})); println!("replayed");')
    source = Source(probes.in_module(target, {"witness": witness.lemma}).text)
    text = Patch(source.text, [Splice(f.start, f.end, "") for f in source.functions if f.name == "main"]).text
    with tempfile.TemporaryDirectory() as folder:
        args = [
            "--compile",
            "--crate-type=bin",
            f"--out-dir={folder}",
            f"--verify-only-module={probes.MODULE}",
        ]
        texts = {path: f"{text}\nfn main() {{ {' '.join(lines)} }}"}
        run = run_verus(require_verus(), Crate(path), texts=texts, extra_args=args, timeout=SECONDS)
        if not run.verified or not run.functions:
            return False
        return processes.run([Path(folder, path.stem)], timeout=SECONDS).stdout == "replayed\n"


def stress(folder):
    totals, ratios, largest = Counter(), [], 0
    for path, _, _, name in functions(folder):
        began = time.monotonic()
        (result,) = spec.stress(path, name)
        seconds = time.monotonic() - began
        ratios.append(seconds / run_verus(require_verus(), Crate(path), timeout=SECONDS).seconds)
        totals.update(["functions", str(result.verdict)])
        replayed = result.verdict == "weak" and replays(path, result)
        totals["witnesses replayed"] += replayed
        if result.full:
            own = any(a.accepted_by == "the postcondition" for c in result.full.cases for a in c.unexpected)
            totals["tight with an accepted output"] += own and result.verdict == "tight"
            totals["full inputs"] += len(result.full.cases)
            totals["reduced inputs"] += len(result.reduced.cases)
            totals["mutants killed by full"] += len(result.full.killed)
            totals["mutants killed by reduced"] += len(result.reduced.killed)
            largest = max(largest, len(result.reduced.cases))
        report(path, name, result.verdict, replayed, f"{ratios[-1]:.1f}x", result.judgement.reason)
        if result.verdict == "tight":
            totals.update(drop_clauses(path, result.full.target))
    times = {
        "median Verus runs": round(statistics.median(ratios), 1),
        "most Verus runs": round(max(ratios), 1),
    }
    return {**totals, "largest reduced suite": largest, **times}


def drop_clauses(path, target):
    """The verdict with each clause dropped in turn, and whether its witness replays."""
    for position in range(len(target.ensures)):
        kept = target.ensures[:position] + target.ensures[position + 1 :]
        with variant(path, target, kept) as changed:
            (result,) = spec.stress(changed, target.name)
            replayed = result.verdict == "weak" and replays(changed, result)
        report(path, target.name, f"without clause {position + 1}:", result.verdict, replayed)
        yield f"clause dropped: {result.verdict}"
        yield from ["clause dropped: witnesses replayed"] * replayed


@contextmanager
def variant(path, target, clauses):
    with tempfile.TemporaryDirectory() as folder:
        changed = Path(folder, path.name)
        changed.write_text(target.with_postcondition(clauses), encoding="utf-8")
        yield changed


def infer(folder):
    totals, shares = Counter(), []
    for path, source, function, name in functions(folder):
        totals["functions"] += 1
        try:
            with variant(path, SpecTarget(source, function), []) as unspecified:
                result = spec.infer(unspecified, name)
        except BadInput as error:
            totals["not run"] += 1
            report(path, name, error)
            continue
        unseen = result.held_out
        correct = bool(result.clauses) and unseen.inputs_accepted == unseen.inputs
        totals.update([result.label or "no answer"])
        totals["with unseen inputs"] += bool(unseen.inputs)
        totals["correct on all unseen inputs"] += correct and bool(unseen.inputs)
        totals["unseen inputs"] += unseen.inputs
        totals["unseen mutants"] += unseen.mutants
        totals["unseen mutants rejected"] += unseen.mutants_rejected * correct
        totals["unseen mutants that never differ"] += unseen.mutants_equivalent
        totals["unseen mutants that only fail"] += unseen.mutants_only_failing
        shares += [100 * unseen.mutants_rejected * correct / unseen.mutants] if unseen.mutants else []
        report(
            path, name, result.label, correct, f"{unseen.mutants_rejected}/{unseen.mutants}", result.clauses
        )
    return {
        **totals,
        "with unseen mutants": len(shares),
        "mean completeness": round(statistics.mean(shares), 1),
    }


def report(path, *cells):
    print(path.stem, *cells, file=sys.stderr, flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (stress, infer)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    print(json.dumps(parts[options.part](options.folder), indent=2))
