use vstd::prelude::*;

verus! {

proof fn grows(s: Seq<int>)
    ensures
        s.push(1)[s.len() as int] + s.push(2)[s.len() as int] > 0,
{
    assert(1 + 1 == 2);
}

fn sum_ends(v: &Vec<u8>) -> (sum: u8)
    requires
        v.len() > 1,
        forall|i: int| 0 <= i < v.len() ==> v[i] < 100,
{
    let last = v.len() - 1;
    let sum = v[0] + v[last];
    sum
}

} // verus!
