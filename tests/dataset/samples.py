"""Programs for the tests of datasets and benchmarks."""

from pathlib import Path

RELEASED = Path(__file__).parents[2] / "fixtures/released"

TINY = """use vstd::prelude::*;
verus! {
fn grow(v: &mut Vec<u8>)
    ensures final(v)@.last() == 7,
{
    v.push(7);
}
}
"""

# Its invariants are needed, and its assertions only say what Z3 would find.
ZEROS = """use vstd::prelude::*;
verus! {
fn zeros(n: usize) -> (v: Vec<u8>)
    ensures v.len() <= n,
{
    let mut v: Vec<u8> = Vec::new();
    assert(Seq::<u8>::empty().len() == 0); // the first step
    let mut i = 0;
    while i < n
        invariant
            i <= n,
            v.len() <= i,
        decreases n - i,
    {
        let ghost before = v@;
        v.push(0);
        proof {
            assert(before.push(0).len() == before.len() + 1);
        }
        i += 1;
    }
    v
}
}
"""

LEMMAS = """use vstd::prelude::*;
verus! {
spec fn total(n: nat) -> nat decreases n { if n == 0 { 0 } else { n + total((n - 1) as nat) } }

proof fn helper(n: nat)
    ensures total(n) >= n,
    decreases n,
{
    if n > 0 { helper((n - 1) as nat); }
}

proof fn theorem(n: nat)
    ensures total(n) + 1 > n,
{
    helper(n);
}
}
"""


def folder(path, files):
    for name, text in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return path
