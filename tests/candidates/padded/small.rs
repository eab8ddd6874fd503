use vstd::prelude::*;

verus! {

// Inserting 2 does not bring 1 back.
proof fn twice(s: Set<int>)
    ensures !s.remove(1).insert(2).contains(1)
{
assert(!s.remove(1).contains(1));
assert(s.remove(1).insert(2).contains(1) == s.remove(1).contains(1));
}

proof fn grows(s: Set<int>)
    ensures
        !s.remove(1).insert(2).contains(1),
{
    twice(s);
    assert(1 + 1 == 2);
}

fn sum_ends(v: &Vec<u8>) -> (sum: u8)
    requires
        v.len() > 1,
        forall|i: int| 0 <= i < v.len() ==> v[i] < 100,
{
    let last = v.len() - 1;
    assert(v@[0] < 100); // as required
    assert(v@[last as int] < 100);
    assert(v.len() + 1 > last);
    assert(v@[last as int] < 100);
    let sum = v[0] + v[last];
    sum
}

} // verus!
