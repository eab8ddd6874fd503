// An induction over a sequence, and a lemma that calls it.
use vstd::prelude::*;

verus! {

spec fn count(s: Seq<u8>, x: u8) -> nat
    decreases s.len(),
{
    if s.len() == 0 {
        0
    } else if s[0] == x {
        count(s.skip(1), x) + 1
    } else {
        count(s.skip(1), x)
    }
}

proof fn count_is_bounded(s: Seq<u8>, x: u8)
    ensures
        count(s, x) <= s.len(),
    decreases s.len(),
{
    if s.len() > 0 {
        let rest = s.skip(1);
        count_is_bounded(rest, x);
        assert(count(rest, x) <= rest.len()); // by induction
        if s[0] == x {
            assert(count(s, x) == count(rest, x) + 1); // by the definition of count
        } else {
            assert(count(s, x) == count(rest, x)); // by the definition of count
        }
    } else {
        assert(count(s, x) == 0); // by the definition of count
    }
}

proof fn count_of_both(a: Seq<u8>, b: Seq<u8>, x: u8)
    ensures
        count(a + b, x) <= a.len() + b.len(),
{
    count_is_bounded(a + b, x);
    assert(count(a + b, x) <= (a + b).len()); // by count_is_bounded
}

} // verus!
