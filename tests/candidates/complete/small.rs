use vstd::prelude::*;

verus! {

proof fn grows(s: Seq<int>)
    ensures
        s.push(1)[s.len() as int] + s.push(2)[s.len() as int] > 0,
{
    assert(s.push(1)[s.len() as int] == 1);
    assert(s.push(2)[s.len() as int] == 2);
    assert(1 + 1 == 2);
}

fn sum_ends(v: &Vec<u8>) -> (sum: u8)
    requires
        v.len() > 1,
        forall|i: int| 0 <= i < v.len() ==> v[i] < 100,
{
    let last = v.len() - 1;
    assert(v@[last as int] < 100); assert(v@[0] < 100); // as required
    let sum = v[0] + v[last];
    sum
}

} // verus!
