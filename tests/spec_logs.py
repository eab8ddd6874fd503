"""Logs of real runs, for the tests that do without Verus. Run this file to store those of $VERUS."""

import gzip
import json
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

from vcot_lift.encoding.call_graph import LOGS
from vcot_lift.encoding.log import Log
from vcot_lift.spec.engine import Engine
from vcot_lift.spec.runner import Runner
from vcot_lift.spec.target import SpecTarget, select
from vcot_lift.toolchain.diagnostics import Diagnostic, DiagnosticSpan
from vcot_lift.toolchain.find import require_verus
from vcot_lift.toolchain.run import Crate, Run
from vcot_lift.verus.syntax import Source

FIXTURES = Path(__file__).parents[1] / "fixtures" / "spec"
RELEASES = sorted(folder.name for folder in (FIXTURES / "logs").glob("*"))
ITEMS = """
const LIMIT: u8 = 3;
struct Meters(u8);
impl View for Meters { type V = int; closed spec fn view(&self) -> int { self.0 * 100 } }
#[verifier::opaque] spec fn total(s: Seq<i8>) -> int decreases s.len() {
    if s.len() == 0 { 0 } else { total(s.drop_last()) + s.last() }
}
spec fn widened(s: Seq<i8>) -> Seq<int> { s.map_values(|x: i8| x as int) }
spec fn even(n: nat) -> bool decreases n { n == 0 || odd((n - 1) as nat) }
spec fn odd(n: nat) -> bool decreases n { n != 0 && even((n - 1) as nat) }
spec fn steps(n: int) -> int decreases n when n >= 0 { if n == 0 { 0 } else { 1 + steps(n - 1) } }
spec fn width<const N: usize>(a: [u8; N]) -> int { N as int }
spec fn swap<A, B>(p: (A, B)) -> (B, A) { (p.1, p.0) }
trait Weight { spec fn weight(&self) -> int; }
impl Weight for u64 { spec fn weight(&self) -> int { 1 } }
impl Weight for usize { spec fn weight(&self) -> int { 2 } }
spec fn weigh<T: Weight>(t: T) -> int { t.weight() }
uninterp spec fn mystery(n: int) -> bool;
fn f(v: &Vec<i8>, text: &str, m: Meters, o: Option<u8>) {}
"""
DECISIONS = {
    "v[1] / 2 == -4 && v[1] % 2 == 1 && (v[1] as int) / -2 == 4": True,
    "v[0] ^ v[1] == -6 && LIMIT << 1u8 == 6": True,
    "total(v@) == -1 && m@ == 200": True,
    "v@.filter(|x: i8| x >= LIMIT) == seq![3i8, 3]": True,
    "v@.map_values(|x: i8| x + 1).reverse()[1] == -6": True,
    "v@.to_set().len() == 2 && v@.to_multiset().count(3) == 2": True,
    "text@[1] == 'é' && !text.is_ascii()": True,
    "forall|i: int, j: int| 0 <= i < j < v.len() ==> v[i] != v[j]": False,
    "forall|i: int, j: int| 0 <= i < j < v.len() - 1 ==> v[i] != v[j]": True,
    "forall|j: int, i: nat| v.len() > j && j > i ==> v[i as int] != v[j]": False,
    "exists|i: usize| i < v.len() && v[i as int] > 3": False,
    "exists|i: int| 0 <= i < v.len() ==> v[i] > 3": True,
    "forall|x: int| #[trigger] widened(v@).contains(x) ==> x != 0": True,
    "forall|n: int| #[trigger] (n * n) >= 0": None,
    "v[3] == 0": None,
    "v[3] == 0 || v[0] == 3": True,
    "v[3] == 0 && v[0] == 0": False,
    "v[1] as u8 == 249": None,
    "(v[0] as int) / 0 == 0": None,
    "o->Some_0 == 0": None,
    "mystery(1)": None,
    "even(4) && !odd(4) && steps(v[0] as int) == 3": True,
    "steps(v[1] as int) == 0": None,
    "weigh(0u64) == 1 && weigh(0usize) == 2": True,
    "width([1u8, 2]) == 2 && [4u8, 5][1] == 5 && [4u8, 5]@ =~= seq![4u8, 5]": True,
    "swap((v[0], o)) == (None::<u8>, 3i8) && o is None": True,
    "Seq::new(3, |i: int| i * v[0]) =~= seq![0int, 3, 6]": True,
    "v@.update(1, 3).subrange(1, 3) + v@.take(1) == v@.remove(1).push(3)": True,
    "v@.subrange(2, 1).len() == 0": None,
    "set![3i8].insert(1).remove(3).union(v@.to_set()).difference(set![1i8]) == v@.to_set()": True,
    "v@.to_set().intersect(set![3i8]).subset_of(Set::empty())": False,
    "forall|x: i8| #[trigger] v@.to_multiset().contains(x) ==> x % 2 == 1": True,
    "forall|b: bool, x: i8| #![trigger swap((b, x))] i8::MIN <= swap((b, x)).0 <= i8::MAX": True,
    "usize::MAX == u64::MAX && isize::MIN < 0 && !v[0] == -4 && LIMIT >> 1u8 | 4u8 & 6u8 == 5": True,
    "text@[0] as u8 as char == 'h' && v[0] as nat == 3": True,
    "v[1] as nat == 0": None,
}
NEEDLE = """fn f(v: Vec<u8>, o: Option<bool>) -> (r: u8)
    requires v.len() == 2, v[0] == 201, v[1] == 37, o == Some(true) ensures r == 90 || r == 99 { 90 }"""


def whole_program(items):
    return f"use vstd::prelude::*;\nverus! {{\n{items}\n}}\n"


def stored_run(name, release):
    run = json.loads(gzip.decompress((FIXTURES / "logs" / release / f"{name}.json.gz").read_bytes()))
    errors = [
        Diagnostic(**d | {"spans": tuple(DiagnosticSpan(**s) for s in d["spans"])})
        for d in run["diagnostics"]
    ]
    return Run(**run | {"diagnostics": errors})


def stored_log(name, release):
    (log,) = stored_run(name, release).logs.items()
    return Log(*log)


def runner_of(path, kind=Runner):
    return kind(require_verus(None), Crate(path), Source(path.read_text()), time.monotonic() + 600)


def doubts_run():
    runner = runner_of(FIXTURES / "doubts.rs")
    return runner.run(runner.source.text, [], LOGS)


def _store(name, run, *suffixes):
    logs = {file: text for file, text in run.logs.items() if file.endswith(suffixes)}
    kept = asdict(run) | {"logs": logs, "functions": sorted(run.functions), "files": [], "seconds": 0}
    (folder := FIXTURES / "logs" / run.verus_version[:12]).mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.json.gz").write_bytes(gzip.compress(json.dumps(kept).encode(), mtime=0))


def _store_translation(name, items, translate):
    class Storing(Runner):
        def run(self, *args):
            _store(name, run := super().run(*args), "vcot_probes.smt2")
            return run

    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "program.rs").write_text(whole_program(items))
        runner = runner_of(path, Storing)
        translate(Engine(runner, SpecTarget(runner.source, select(runner.source, "f")[0]), 0))


if __name__ == "__main__":
    _store_translation("clauses", ITEMS, lambda engine: engine.postconditions(DECISIONS))
    _store_translation("needle", NEEDLE, Engine.contract)
    _store("doubts", doubts_run(), "full-initial.dot")
